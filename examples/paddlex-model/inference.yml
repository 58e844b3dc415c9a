Global:
  model_name: tiny_det
Hpi:
  backend_configs:
    paddle_infer:
      trt_dynamic_shapes:
        x:
          - [1, 3, 32, 32]
          - [1, 3, 64, 96]
          - [1, 3, 128, 128]
