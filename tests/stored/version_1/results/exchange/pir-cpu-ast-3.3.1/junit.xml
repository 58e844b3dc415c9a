<?xml version="1.0" encoding="utf-8"?>
<testsuites name="paddle-matrix" tests="45" failures="0" errors="0" skipped="17" time="1.931"><testsuite name="pir-cpu-ast-3.3.1" tests="45" errors="0" failures="0" skipped="17" time="1.931" timestamp="2026-12-25T12:33:45.651293+00:00"><properties><property name="paddle-matrix.cell" value="pir-cpu-ast-3.3.1" /><property name="paddle-matrix.record" value="{&quot;schema&quot;:1,&quot;id&quot;:&quot;pir-cpu-ast-3.3.1&quot;,&quot;kind&quot;:&quot;exchange&quot;,&quot;status&quot;:&quot;passed&quot;,&quot;reason&quot;:&quot;&quot;,&quot;axes&quot;:{&quot;ir&quot;:&quot;pir&quot;,&quot;device&quot;:&quot;cpu&quot;,&quot;graph&quot;:&quot;ast&quot;,&quot;paddle&quot;:&quot;3.3.1&quot;},&quot;attempt&quot;:&quot;aa61602053e649ef&quot;,&quot;started&quot;:&quot;2026-12-25T12:33:45.651293+00:00&quot;,&quot;seconds&quot;:3.7,&quot;command&quot;:&quot;paddle-matrix exchange pir-cpu-ast-3.3.1 --archive models&quot;,&quot;python&quot;:&quot;/tmp/sample/cache/envs/paddlepaddle-3.3.1-py3.11.2-2be721a5dc89/bin/python&quot;,&quot;observed&quot;:{&quot;paddle&quot;:&quot;3.3.1&quot;,&quot;commit&quot;:&quot;7688495538f4d6c1893f084dd238a402e8f68ab6&quot;,&quot;module&quot;:&quot;/tmp/sample/cache/envs/paddlepaddle-3.3.1-py3.11.2-2be721a5dc89/lib/python3.11/site-packages/paddle&quot;,&quot;python&quot;:&quot;3.11.2&quot;,&quot;numpy&quot;:&quot;2.4.6&quot;,&quot;platform&quot;:&quot;Linux x86_64&quot;,&quot;pir&quot;:true,&quot;flags&quot;:{&quot;FLAGS_enable_pir_api&quot;:true},&quot;device&quot;:&quot;cpu&quot;,&quot;computes&quot;:true,&quot;graph&quot;:&quot;ast&quot;},&quot;wheel&quot;:{&quot;distribution&quot;:&quot;paddlepaddle&quot;,&quot;version&quot;:&quot;3.3.1&quot;,&quot;sha256&quot;:&quot;bb22396233d807f6957d9c4a6a1edc76693fb589c4ee3d17caf7e39113ca4047&quot;,&quot;source&quot;:&quot;default&quot;,&quot;candidate&quot;:false,&quot;hashed&quot;:&quot;wheel&quot;},&quot;packages&quot;:{&quot;anyio&quot;:&quot;4.16.0&quot;,&quot;certifi&quot;:&quot;2026.10.19.post1&quot;,&quot;h11&quot;:&quot;0.16.0&quot;,&quot;httpcore&quot;:&quot;1.0.9&quot;,&quot;httpx&quot;:&quot;0.29.0&quot;,&quot;idna&quot;:&quot;3.22&quot;,&quot;iniconfig&quot;:&quot;2.3.1&quot;,&quot;networkx&quot;:&quot;3.6.1&quot;,&quot;numpy&quot;:&quot;2.4.6&quot;,&quot;opt-einsum&quot;:&quot;3.3.0&quot;,&quot;packaging&quot;:&quot;26.4&quot;,&quot;paddlepaddle&quot;:&quot;3.3.1&quot;,&quot;pillow&quot;:&quot;13.0.0&quot;,&quot;pluggy&quot;:&quot;1.7.0&quot;,&quot;protobuf&quot;:&quot;7.37.1&quot;,&quot;pygments&quot;:&quot;2.21.1&quot;,&quot;pytest&quot;:&quot;9.2.0&quot;,&quot;safetensors&quot;:&quot;0.8.0&quot;,&quot;setuptools&quot;:&quot;84.2.1&quot;,&quot;typing-extensions&quot;:&quot;4.16.0&quot;},&quot;variables&quot;:{&quot;FLAGS_enable_pir_api&quot;:&quot;1&quot;,&quot;LC_CTYPE&quot;:&quot;C.UTF-8&quot;,&quot;MKL_NUM_THREADS&quot;:&quot;1&quot;,&quot;MODEL_ZOO&quot;:&quot;zoo&quot;,&quot;OMP_NUM_THREADS&quot;:&quot;1&quot;,&quot;OPENBLAS_NUM_THREADS&quot;:&quot;1&quot;,&quot;PADDLE_MATRIX_CELL&quot;:&quot;{\&quot;id\&quot;: \&quot;pir-cpu-ast-3.3.1\&quot;, \&quot;ir\&quot;: \&quot;pir\&quot;, \&quot;device\&quot;: \&quot;cpu\&quot;, \&quot;graph\&quot;: \&quot;ast\&quot;, \&quot;paddle\&quot;: \&quot;3.3.1\&quot;, \&quot;version\&quot;: \&quot;3.3.1\&quot;, \&quot;axes\&quot;: {\&quot;ir\&quot;: \&quot;pir\&quot;, \&quot;device\&quot;: \&quot;cpu\&quot;, \&quot;graph\&quot;: \&quot;ast\&quot;, \&quot;paddle\&quot;: \&quot;3.3.1\&quot;}, \&quot;pir\&quot;: true, \&quot;full_graph\&quot;: true, \&quot;place\&quot;: \&quot;cpu\&quot;, \&quot;rtol\&quot;: 1e-05, \&quot;atol\&quot;: 1e-06, \&quot;cache_dir\&quot;: \&quot;/tmp/sample/cache/envs/paddlepaddle-3.3.1-py3.11.2-2be721a5dc89/cell-cache\&quot;}&quot;,&quot;PATH&quot;:&quot;/tmp/sample/cache/envs/paddlepaddle-3.3.1-py3.11.2-2be721a5dc89/bin:/usr/bin:/bin&quot;,&quot;PYTHONDONTWRITEBYTECODE&quot;:&quot;1&quot;,&quot;PYTHONHASHSEED&quot;:&quot;0&quot;,&quot;PYTHONPATH&quot;:&quot;/tmp/sample/paddle-matrix/suites&quot;,&quot;PYTHONUNBUFFERED&quot;:&quot;1&quot;,&quot;PYTHONUTF8&quot;:&quot;1&quot;},&quot;matrix_digest&quot;:&quot;dff44a8b8165ee40f6f87f657193e841d24afc4ef4501a52ceb8a1870a91c141&quot;,&quot;suites_digest&quot;:&quot;6aae51345be87742db7b23099fa95240d15a3e34531f0cb1871165f3f93f32dd&quot;,&quot;filters&quot;:[],&quot;known_issues&quot;:[{&quot;id&quot;:&quot;onednn-upsample-of-any-release&quot;,&quot;summary&quot;:&quot;With oneDNN, the Predictor cannot run `Upsample` from a `.json` model, whichever release saved it.&quot;,&quot;workaround&quot;:&quot;Call `config.disable_onednn()`.&quot;,&quot;upstream&quot;:&quot;https://github.com/PaddlePaddle/Paddle/issues/79749&quot;}],&quot;plan&quot;:[{&quot;id&quot;:&quot;pir-cpu-ast-3.3.1&quot;,&quot;axes&quot;:{&quot;ir&quot;:&quot;pir&quot;,&quot;device&quot;:&quot;cpu&quot;,&quot;graph&quot;:&quot;ast&quot;,&quot;paddle&quot;:&quot;3.3.1&quot;}}],&quot;junit_sha256&quot;:null}" /><property name="paddle-matrix.seal" value="147d70ebaa70dc3fe01c6f6773facdc2dff11fd1ca9638fc5edda642fc2f857f" /></properties>
<testcase name="test_write[mlp]" classname="suites/jobs/exchange_write.py" time="0.142" />
<testcase name="test_write[conv]" classname="suites/jobs/exchange_write.py" time="0.049" />
<testcase name="test_write[branch]" classname="suites/jobs/exchange_write.py" time="0.044" />
<testcase name="test_write[lstm]" classname="suites/jobs/exchange_write.py" time="0.049" />
<testcase name="test_write[attention]" classname="suites/jobs/exchange_write.py" time="0.071" />
<testcase name="test_read[mlp-jit@legacy-cpu-ast-3.3.1]" classname="suites/jobs/exchange_read.py" time="0.228"><properties><property name="paddle-matrix.outcome" value="incompatible" /></properties><skipped message="ValueError: The ``path`` (/tmp/sample/project/models/legacy-cpu-ast-3.3.1/mlp/model) to load model not exists. Please make sure that *.pdmodel(json) exists or don't using ``skip_forward=True`` to jit.save." type="incompatible">../sample/paddle-matrix/suites/jobs/exchange_read.py:27: in test_read
    run = FILE_LOADERS[loader](folder / "model", cell)
          ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
../sample/paddle-matrix/suites/cellkit/loaders.py:49: in load_jit
    return _layer_runner(paddle.jit.load(str(prefix)), cell)
                         ^^^^^^^^^^^^^^^^^^^^^^^^^^^^
../sample/cache/envs/paddlepaddle-3.3.1-py3.11.2-2be721a5dc89/lib/python3.11/site-packages/paddle/base/wrapped_decorator.py:50: in wrapper
    return decorated(*args, **kwargs)
           ^^^^^^^^^^^^^^^^^^^^^^^^^^
../sample/cache/envs/paddlepaddle-3.3.1-py3.11.2-2be721a5dc89/lib/python3.11/site-packages/paddle/base/framework.py:727: in __impl__
    return func(*args, **kwargs)
           ^^^^^^^^^^^^^^^^^^^^^
../sample/cache/envs/paddlepaddle-3.3.1-py3.11.2-2be721a5dc89/lib/python3.11/site-packages/paddle/jit/api.py:1704: in load
    model_path, config = _build_load_path_and_config(path, config)
                         ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
../sample/cache/envs/paddlepaddle-3.3.1-py3.11.2-2be721a5dc89/lib/python3.11/site-packages/paddle/jit/api.py:698: in _build_load_path_and_config
    raise ValueError(
E   ValueError: The ``path`` (/tmp/sample/project/models/legacy-cpu-ast-3.3.1/mlp/model) to load model not exists. Please make sure that *.pdmodel(json) exists or don't using ``skip_forward=True`` to jit.save.</skipped><system-out>FAILED</system-out></testcase>
<testcase name="test_read[mlp-executor@legacy-cpu-ast-3.3.1]" classname="suites/jobs/exchange_read.py" time="0.241"><properties><property name="paddle-matrix.outcome" value="incompatible" /></properties><skipped message="RuntimeError: [json.exception.parse_error.101] parse error at line 1, column 1: attempting to parse an empty input; check that your input string or stream contains the expected JSON" type="incompatible">../sample/paddle-matrix/suites/jobs/exchange_read.py:27: in test_read
    run = FILE_LOADERS[loader](folder / "model", cell)
          ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
../sample/paddle-matrix/suites/cellkit/loaders.py:58: in load_executor
    program, feeds, fetches = paddle.static.load_inference_model(
../sample/cache/envs/paddlepaddle-3.3.1-py3.11.2-2be721a5dc89/lib/python3.11/site-packages/paddle/base/wrapped_decorator.py:50: in wrapper
    return decorated(*args, **kwargs)
           ^^^^^^^^^^^^^^^^^^^^^^^^^^
../sample/cache/envs/paddlepaddle-3.3.1-py3.11.2-2be721a5dc89/lib/python3.11/site-packages/paddle/base/framework.py:751: in __impl__
    return func(*args, **kwargs)
           ^^^^^^^^^^^^^^^^^^^^^
../sample/cache/envs/paddlepaddle-3.3.1-py3.11.2-2be721a5dc89/lib/python3.11/site-packages/paddle/static/io.py:916: in load_inference_model
    return load_inference_model_pir(path_prefix, executor, **kwargs)
           ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
../sample/cache/envs/paddlepaddle-3.3.1-py3.11.2-2be721a5dc89/lib/python3.11/site-packages/paddle/base/wrapped_decorator.py:50: in wrapper
    return decorated(*args, **kwargs)
           ^^^^^^^^^^^^^^^^^^^^^^^^^^
../sample/cache/envs/paddlepaddle-3.3.1-py3.11.2-2be721a5dc89/lib/python3.11/site-packages/paddle/base/framework.py:751: in __impl__
    return func(*args, **kwargs)
           ^^^^^^^^^^^^^^^^^^^^^
../sample/cache/envs/paddlepaddle-3.3.1-py3.11.2-2be721a5dc89/lib/python3.11/site-packages/paddle/static/pir_io.py:928: in load_inference_model_pir
    paddle.base.core.deserialize_pir_program(model_path, program)
E   RuntimeError: [json.exception.parse_error.101] parse error at line 1, column 1: attempting to parse an empty input; check that your input string or stream contains the expected JSON</skipped><system-out>FAILED</system-out></testcase>
<testcase name="test_read[mlp-predictor@legacy-cpu-ast-3.3.1]" classname="suites/jobs/exchange_read.py" time="0.034"><properties><property name="paddle-matrix.message" value="largest error 0" /></properties></testcase>
<testcase name="test_read[mlp-predictor-onednn@legacy-cpu-ast-3.3.1]" classname="suites/jobs/exchange_read.py" time="0.048"><properties><property name="paddle-matrix.message" value="largest error 8.9e-08" /></properties></testcase>
<testcase name="test_read[conv-jit@legacy-cpu-ast-3.3.1]" classname="suites/jobs/exchange_read.py" time="0.224"><properties><property name="paddle-matrix.outcome" value="incompatible" /></properties><skipped message="ValueError: The ``path`` (/tmp/sample/project/models/legacy-cpu-ast-3.3.1/conv/model) to load model not exists. Please make sure that *.pdmodel(json) exists or don't using ``skip_forward=True`` to jit.save." type="incompatible">../sample/paddle-matrix/suites/jobs/exchange_read.py:27: in test_read
    run = FILE_LOADERS[loader](folder / "model", cell)
          ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
../sample/paddle-matrix/suites/cellkit/loaders.py:49: in load_jit
    return _layer_runner(paddle.jit.load(str(prefix)), cell)
                         ^^^^^^^^^^^^^^^^^^^^^^^^^^^^
../sample/cache/envs/paddlepaddle-3.3.1-py3.11.2-2be721a5dc89/lib/python3.11/site-packages/paddle/base/wrapped_decorator.py:50: in wrapper
    return decorated(*args, **kwargs)
           ^^^^^^^^^^^^^^^^^^^^^^^^^^
../sample/cache/envs/paddlepaddle-3.3.1-py3.11.2-2be721a5dc89/lib/python3.11/site-packages/paddle/base/framework.py:727: in __impl__
    return func(*args, **kwargs)
           ^^^^^^^^^^^^^^^^^^^^^
../sample/cache/envs/paddlepaddle-3.3.1-py3.11.2-2be721a5dc89/lib/python3.11/site-packages/paddle/jit/api.py:1704: in load
    model_path, config = _build_load_path_and_config(path, config)
                         ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
../sample/cache/envs/paddlepaddle-3.3.1-py3.11.2-2be721a5dc89/lib/python3.11/site-packages/paddle/jit/api.py:698: in _build_load_path_and_config
    raise ValueError(
E   ValueError: The ``path`` (/tmp/sample/project/models/legacy-cpu-ast-3.3.1/conv/model) to load model not exists. Please make sure that *.pdmodel(json) exists or don't using ``skip_forward=True`` to jit.save.</skipped><system-out>FAILED</system-out></testcase>
<testcase name="test_read[conv-executor@legacy-cpu-ast-3.3.1]" classname="suites/jobs/exchange_read.py" time="0.215"><properties><property name="paddle-matrix.outcome" value="incompatible" /></properties><skipped message="RuntimeError: [json.exception.parse_error.101] parse error at line 1, column 1: attempting to parse an empty input; check that your input string or stream contains the expected JSON" type="incompatible">../sample/paddle-matrix/suites/jobs/exchange_read.py:27: in test_read
    run = FILE_LOADERS[loader](folder / "model", cell)
          ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
../sample/paddle-matrix/suites/cellkit/loaders.py:58: in load_executor
    program, feeds, fetches = paddle.static.load_inference_model(
../sample/cache/envs/paddlepaddle-3.3.1-py3.11.2-2be721a5dc89/lib/python3.11/site-packages/paddle/base/wrapped_decorator.py:50: in wrapper
    return decorated(*args, **kwargs)
           ^^^^^^^^^^^^^^^^^^^^^^^^^^
../sample/cache/envs/paddlepaddle-3.3.1-py3.11.2-2be721a5dc89/lib/python3.11/site-packages/paddle/base/framework.py:751: in __impl__
    return func(*args, **kwargs)
           ^^^^^^^^^^^^^^^^^^^^^
../sample/cache/envs/paddlepaddle-3.3.1-py3.11.2-2be721a5dc89/lib/python3.11/site-packages/paddle/static/io.py:916: in load_inference_model
    return load_inference_model_pir(path_prefix, executor, **kwargs)
           ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
../sample/cache/envs/paddlepaddle-3.3.1-py3.11.2-2be721a5dc89/lib/python3.11/site-packages/paddle/base/wrapped_decorator.py:50: in wrapper
    return decorated(*args, **kwargs)
           ^^^^^^^^^^^^^^^^^^^^^^^^^^
../sample/cache/envs/paddlepaddle-3.3.1-py3.11.2-2be721a5dc89/lib/python3.11/site-packages/paddle/base/framework.py:751: in __impl__
    return func(*args, **kwargs)
           ^^^^^^^^^^^^^^^^^^^^^
../sample/cache/envs/paddlepaddle-3.3.1-py3.11.2-2be721a5dc89/lib/python3.11/site-packages/paddle/static/pir_io.py:928: in load_inference_model_pir
    paddle.base.core.deserialize_pir_program(model_path, program)
E   RuntimeError: [json.exception.parse_error.101] parse error at line 1, column 1: attempting to parse an empty input; check that your input string or stream contains the expected JSON</skipped><system-out>FAILED</system-out></testcase>
<testcase name="test_read[conv-predictor@legacy-cpu-ast-3.3.1]" classname="suites/jobs/exchange_read.py" time="0.009"><properties><property name="paddle-matrix.message" value="largest error 7.2e-07" /></properties></testcase>
<testcase name="test_read[conv-predictor-onednn@legacy-cpu-ast-3.3.1]" classname="suites/jobs/exchange_read.py" time="0.026"><properties><property name="paddle-matrix.message" value="largest error 7.2e-07" /></properties></testcase>
<testcase name="test_read[branch-jit@legacy-cpu-ast-3.3.1]" classname="suites/jobs/exchange_read.py" time="0.0"><skipped message="not written: TypeError: (InvalidType) logical_not(): argument (position 1) must be Value, but got Variable (at /paddle/paddle/fluid/pybind/eager_utils.cc:2308)" type="skipped" /></testcase>
<testcase name="test_read[branch-executor@legacy-cpu-ast-3.3.1]" classname="suites/jobs/exchange_read.py" time="0.0"><skipped message="not written: TypeError: (InvalidType) logical_not(): argument (position 1) must be Value, but got Variable (at /paddle/paddle/fluid/pybind/eager_utils.cc:2308)" type="skipped" /></testcase>
<testcase name="test_read[branch-predictor@legacy-cpu-ast-3.3.1]" classname="suites/jobs/exchange_read.py" time="0.001"><skipped message="not written: TypeError: (InvalidType) logical_not(): argument (position 1) must be Value, but got Variable (at /paddle/paddle/fluid/pybind/eager_utils.cc:2308)" type="skipped" /></testcase>
<testcase name="test_read[branch-predictor-onednn@legacy-cpu-ast-3.3.1]" classname="suites/jobs/exchange_read.py" time="0.002"><skipped message="not written: TypeError: (InvalidType) logical_not(): argument (position 1) must be Value, but got Variable (at /paddle/paddle/fluid/pybind/eager_utils.cc:2308)" type="skipped" /></testcase>
<testcase name="test_read[lstm-jit@legacy-cpu-ast-3.3.1]" classname="suites/jobs/exchange_read.py" time="0.001"><skipped message="not written: ValueError: Unknown place type: Place(undefined:0)" type="skipped" /></testcase>
<testcase name="test_read[lstm-executor@legacy-cpu-ast-3.3.1]" classname="suites/jobs/exchange_read.py" time="0.002"><skipped message="not written: ValueError: Unknown place type: Place(undefined:0)" type="skipped" /></testcase>
<testcase name="test_read[lstm-predictor@legacy-cpu-ast-3.3.1]" classname="suites/jobs/exchange_read.py" time="0.002"><skipped message="not written: ValueError: Unknown place type: Place(undefined:0)" type="skipped" /></testcase>
<testcase name="test_read[lstm-predictor-onednn@legacy-cpu-ast-3.3.1]" classname="suites/jobs/exchange_read.py" time="0.002"><skipped message="not written: ValueError: Unknown place type: Place(undefined:0)" type="skipped" /></testcase>
<testcase name="test_read[attention-jit@legacy-cpu-ast-3.3.1]" classname="suites/jobs/exchange_read.py" time="0.002"><skipped message="not written: TypeError: (InvalidType) matmul(): argument (position 1) must be Value, but got Variable (at /paddle/paddle/fluid/pybind/eager_utils.cc:2308)" type="skipped" /></testcase>
<testcase name="test_read[attention-executor@legacy-cpu-ast-3.3.1]" classname="suites/jobs/exchange_read.py" time="0.002"><skipped message="not written: TypeError: (InvalidType) matmul(): argument (position 1) must be Value, but got Variable (at /paddle/paddle/fluid/pybind/eager_utils.cc:2308)" type="skipped" /></testcase>
<testcase name="test_read[attention-predictor@legacy-cpu-ast-3.3.1]" classname="suites/jobs/exchange_read.py" time="0.002"><skipped message="not written: TypeError: (InvalidType) matmul(): argument (position 1) must be Value, but got Variable (at /paddle/paddle/fluid/pybind/eager_utils.cc:2308)" type="skipped" /></testcase>
<testcase name="test_read[attention-predictor-onednn@legacy-cpu-ast-3.3.1]" classname="suites/jobs/exchange_read.py" time="0.002"><skipped message="not written: TypeError: (InvalidType) matmul(): argument (position 1) must be Value, but got Variable (at /paddle/paddle/fluid/pybind/eager_utils.cc:2308)" type="skipped" /></testcase>
<testcase name="test_read[mlp-jit@pir-cpu-ast-3.3.1]" classname="suites/jobs/exchange_read.py" time="0.027"><properties><property name="paddle-matrix.message" value="largest error 0" /></properties></testcase>
<testcase name="test_read[mlp-executor@pir-cpu-ast-3.3.1]" classname="suites/jobs/exchange_read.py" time="0.01"><properties><property name="paddle-matrix.message" value="largest error 0" /></properties></testcase>
<testcase name="test_read[mlp-predictor@pir-cpu-ast-3.3.1]" classname="suites/jobs/exchange_read.py" time="0.013"><properties><property name="paddle-matrix.message" value="largest error 0" /></properties></testcase>
<testcase name="test_read[mlp-predictor-onednn@pir-cpu-ast-3.3.1]" classname="suites/jobs/exchange_read.py" time="0.041"><properties><property name="paddle-matrix.message" value="largest error 8.9e-08" /></properties></testcase>
<testcase name="test_read[conv-jit@pir-cpu-ast-3.3.1]" classname="suites/jobs/exchange_read.py" time="0.017"><properties><property name="paddle-matrix.message" value="largest error 0" /></properties></testcase>
<testcase name="test_read[conv-executor@pir-cpu-ast-3.3.1]" classname="suites/jobs/exchange_read.py" time="0.013"><properties><property name="paddle-matrix.message" value="largest error 0" /></properties></testcase>
<testcase name="test_read[conv-predictor@pir-cpu-ast-3.3.1]" classname="suites/jobs/exchange_read.py" time="0.021"><properties><property name="paddle-matrix.message" value="largest error 0" /></properties></testcase>
<testcase name="test_read[conv-predictor-onednn@pir-cpu-ast-3.3.1]" classname="suites/jobs/exchange_read.py" time="0.076"><properties><property name="paddle-matrix.outcome" value="known" /><property name="paddle-matrix.issue" value="onednn-upsample-of-any-release" /></properties><skipped message="NotImplementedError: (Unimplemented) ConvertPirAttribute2RuntimeAttribute not support [pir::ArrayAttribute&lt;pir::DoubleAttribute&gt;] (at /paddle/paddle/fluid/framework/new_executor/instruction/onednn/onednn_instruction.cc:116)" type="known">../sample/paddle-matrix/suites/jobs/exchange_read.py:28: in test_read
    errors = [
../sample/paddle-matrix/suites/jobs/exchange_read.py:29: in &lt;listcomp&gt;
    assert_outputs_match(run(sample.inputs), sample.outputs, rtol=rtol, atol=atol)
                         ^^^^^^^^^^^^^^^^^^
../sample/paddle-matrix/suites/cellkit/loaders.py:112: in run
    predictor.run()
E   NotImplementedError: (Unimplemented) ConvertPirAttribute2RuntimeAttribute not support [pir::ArrayAttribute&lt;pir::DoubleAttribute&gt;]  (at /paddle/paddle/fluid/framework/new_executor/instruction/onednn/onednn_instruction.cc:116)</skipped><system-out>\x1b[1m\x1b[35m--- Running PIR pass [add_shadow_output_after_dead_parameter_pass]\x1b[0m
\x1b[1m\x1b[35m--- Running PIR pass [delete_quant_dequant_linear_op_pass]\x1b[0m
\x1b[1m\x1b[35m--- Running PIR pass [delete_weight_dequant_linear_op_pass]\x1b[0m
\x1b[1m\x1b[35m--- Running PIR pass [depthwise_conv_onednn_pass]\x1b[0m
\x1b[1m\x1b[35m--- Running PIR pass [squeeze_transpose_onednn_fuse_pass]\x1b[0m
\x1b[1m\x1b[35m--- Running PIR pass [conv2d_bn_onednn_fuse_pass]\x1b[0m
I1225 12:33:48.582115 23284 print_statistics.cc:50] --- detected [1] subgraphs!
\x1b[1m\x1b[35m--- Running PIR pass [conv2d_bias_bn_onednn_fuse_pass]\x1b[0m
\x1b[1m\x1b[35m--- Running PIR pass [conv2d_bias_fuse_pass]\x1b[0m
\x1b[1m\x1b[35m--- Running PIR pass [conv2d_transpose_bn_fuse_pass]\x1b[0m
\x1b[1m\x1b[35m--- Running PIR pass [conv2d_transpose_bias_bn_fuse_pass]\x1b[0m
\x1b[1m\x1b[35m--- Running PIR pass [conv2d_transpose_bias_fuse_pass]\x1b[0m
\x1b[1m\x1b[35m--- Running PIR pass [conv3d_bias_fuse_pass]\x1b[0m
\x1b[1m\x1b[35m--- Running PIR pass [conv_elementwise_add_onednn_fuse_pass]\x1b[0m
\x1b[1m\x1b[35m--- Running PIR pass [conv_activation_mkldnn_fuse_pass]\x1b[0m
\x1b[1m\x1b[35m--- Running PIR pass [conv_concat_activation_mkldnn_fuse_pass]\x1b[0m
\x1b[1m\x1b[35m--- Running PIR pass [matmul_scale_fuse_pass]\x1b[0m
\x1b[1m\x1b[35m--- Running PIR pass [scale_matmul_fuse_pass]\x1b[0m
\x1b[1m\x1b[35m--- Running PIR pass [reshape_transpose_matmul_fuse_pass]\x1b[0m
\x1b[1m\x1b[35m--- Running PIR pass [matmul_transpose_reshape_fuse_pass]\x1b[0m
\x1b[1m\x1b[35m--- Running PIR pass [matmul_add_act_fuse_pass]\x1b[0m
\x1b[1m\x1b[35m--- Running PIR pass [matmul_reshape_add_fuse_pass]\x1b[0m
\x1b[1m\x1b[35m--- Running PIR pass [fc_onednn_enable_pass]\x1b[0m
\x1b[1m\x1b[35m--- Running PIR pass [matmul_elementwise_add_fuse_pass]\x1b[0m
\x1b[1m\x1b[35m--- Running PIR pass [matmul_activation_fuse_pass]\x1b[0m
\x1b[1m\x1b[35m--- Running PIR pass [matmul_add_act_fuse_pass]\x1b[0m
\x1b[1m\x1b[35m--- Running PIR pass [fc_onednn_enable_pass]\x1b[0m
\x1b[1m\x1b[35m--- Running PIR pass [fc_activation_fuse_pass]\x1b[0m
\x1b[1m\x1b[35m--- Running PIR pass [self_attention_fuse_pass]\x1b[0m
\x1b[1m\x1b[35m--- Running PIR pass [batch_norm_act_fuse_pass]\x1b[0m
\x1b[1m\x1b[35m--- Running PIR pass [softplus_activation_fuse_pass]\x1b[0m
\x1b[1m\x1b[35m--- Running PIR pass [shuffle_channel_detect_pass]\x1b[0m
\x1b[1m\x1b[35m--- Running PIR pass [elementwise_act_onednn_fuse_pass]\x1b[0m
I1225 12:33:48.584024 23284 print_statistics.cc:50] --- detected [1] subgraphs!
\x1b[1m\x1b[35m--- Running PIR pass [operator_scale_onednn_fuse_pass]\x1b[0m
\x1b[1m\x1b[35m--- Running PIR pass [operator_unsqueeze_onednn_fuse_pass]\x1b[0m
\x1b[1m\x1b[35m--- Running PIR pass [operator_reshape_onednn_fuse_pass]\x1b[0m
\x1b[1m\x1b[35m--- Running PIR pass [onednn_placement_pass]\x1b[0m
I1225 12:33:48.585306 23284 print_statistics.cc:50] --- detected [7] subgraphs!
\x1b[1m\x1b[35m--- Running PIR pass [transfer_layout_pass]\x1b[0m
\x1b[1m\x1b[35m--- Running PIR pass [common_subexpression_elimination_pass]\x1b[0m
\x1b[1m\x1b[35m--- Running PIR pass [constant_folding_pass]\x1b[0m
I1225 12:33:48.615053 23284 print_statistics.cc:44] --- detected [9, 19] subgraphs!
\x1b[1m\x1b[35m--- Running PIR pass [dead_code_elimination_pass]\x1b[0m
I1225 12:33:48.615159 23284 print_statistics.cc:50] --- detected [11] subgraphs!
\x1b[1m\x1b[35m--- Running PIR pass [replace_fetch_with_shadow_output_pass]\x1b[0m
I1225 12:33:48.615195 23284 print_statistics.cc:50] --- detected [1] subgraphs!
\x1b[1m\x1b[35m--- Running PIR pass [remove_shadow_feed_pass]\x1b[0m
\x1b[1m\x1b[35m--- Running PIR pass [inplace_pass]\x1b[0m
I1225 12:33:48.615866 23284 analysis_predictor.cc:1217] ======= pir optimization completed =======
FAILED</system-out></testcase>
<testcase name="test_read[branch-jit@pir-cpu-ast-3.3.1]" classname="suites/jobs/exchange_read.py" time="0.019"><properties><property name="paddle-matrix.message" value="largest error 0" /></properties></testcase>
<testcase name="test_read[branch-executor@pir-cpu-ast-3.3.1]" classname="suites/jobs/exchange_read.py" time="0.019"><properties><property name="paddle-matrix.message" value="largest error 0" /></properties></testcase>
<testcase name="test_read[branch-predictor@pir-cpu-ast-3.3.1]" classname="suites/jobs/exchange_read.py" time="0.014"><properties><property name="paddle-matrix.message" value="largest error 0" /></properties></testcase>
<testcase name="test_read[branch-predictor-onednn@pir-cpu-ast-3.3.1]" classname="suites/jobs/exchange_read.py" time="0.055"><properties><property name="paddle-matrix.message" value="largest error 0" /></properties></testcase>
<testcase name="test_read[lstm-jit@pir-cpu-ast-3.3.1]" classname="suites/jobs/exchange_read.py" time="0.019"><properties><property name="paddle-matrix.message" value="largest error 0" /></properties></testcase>
<testcase name="test_read[lstm-executor@pir-cpu-ast-3.3.1]" classname="suites/jobs/exchange_read.py" time="0.012"><properties><property name="paddle-matrix.message" value="largest error 0" /></properties></testcase>
<testcase name="test_read[lstm-predictor@pir-cpu-ast-3.3.1]" classname="suites/jobs/exchange_read.py" time="0.028"><properties><property name="paddle-matrix.message" value="largest error 0" /></properties></testcase>
<testcase name="test_read[lstm-predictor-onednn@pir-cpu-ast-3.3.1]" classname="suites/jobs/exchange_read.py" time="0.051"><properties><property name="paddle-matrix.message" value="largest error 0" /></properties></testcase>
<testcase name="test_read[attention-jit@pir-cpu-ast-3.3.1]" classname="suites/jobs/exchange_read.py" time="0.018"><properties><property name="paddle-matrix.message" value="largest error 0" /></properties></testcase>
<testcase name="test_read[attention-executor@pir-cpu-ast-3.3.1]" classname="suites/jobs/exchange_read.py" time="0.016"><properties><property name="paddle-matrix.message" value="largest error 0" /></properties></testcase>
<testcase name="test_read[attention-predictor@pir-cpu-ast-3.3.1]" classname="suites/jobs/exchange_read.py" time="0.018"><properties><property name="paddle-matrix.message" value="largest error 0" /></properties></testcase>
<testcase name="test_read[attention-predictor-onednn@pir-cpu-ast-3.3.1]" classname="suites/jobs/exchange_read.py" time="0.046"><properties><property name="paddle-matrix.message" value="largest error 3.6e-07" /></properties></testcase></testsuite></testsuites>
