"""How packages that serve models set up the Predictor on a CPU, with their default options.

Each function gives calls on the Predictor's `config`. The tool reads this file too, so it imports
only the standard library.
"""

from __future__ import annotations

# By `Global.model_name` in a model's inference.yml. PaddleX overrules its LaTeX_OCR_rec.
_PADDLEX_WITHOUT_ONEDNN = """
    Cascade-FasterRCNN-ResNet50-FPN Cascade-FasterRCNN-ResNet50-vd-SSLDv2-FPN
    Cascade-MaskRCNN-ResNet50-FPN Cascade-MaskRCNN-ResNet50-vd-SSLDv2-FPN
    Co-DINO-Swin-L Co-Deformable-DETR-Swin-T
    FasterRCNN-ResNeXt101-vd-FPN FasterRCNN-ResNet101 FasterRCNN-ResNet101-FPN
    FasterRCNN-ResNet34-FPN FasterRCNN-ResNet50 FasterRCNN-ResNet50-FPN FasterRCNN-ResNet50-vd-FPN
    FasterRCNN-ResNet50-vd-SSLDv2-FPN FasterRCNN-Swin-Tiny-FPN
    Mask-RT-DETR-M Mask-RT-DETR-S MaskFormer_small MaskFormer_tiny
    MaskRCNN-ResNeXt101-vd-FPN MaskRCNN-ResNet101-FPN MaskRCNN-ResNet101-vd-FPN
    MaskRCNN-ResNet50 MaskRCNN-ResNet50-FPN MaskRCNN-ResNet50-vd-FPN
    PP-DocLayoutV2 PP-DocLayoutV3 PP-FormulaNet-L PP-FormulaNet-S
    PP-FormulaNet_plus-L PP-FormulaNet_plus-M PP-FormulaNet_plus-S
    PP-TinyPose_128x96 PP-TinyPose_256x192 SAM-H_box SAM-H_point
    SLANeXt_wired SLANeXt_wireless SLANet SLANet_plus SOLOv2 UVDoc UniMERNet YOWO
"""
_PADDLEX_WITHOUT_NEW_IR = """
    BEVFusion Co-DINO-R50 Co-DINO-Swin-L Co-Deformable-DETR-R50 Co-Deformable-DETR-Swin-T
    DLinear_ad GroundingDINO-T LaTeX_OCR_rec Nonstationary_ad PP-YOLOE_seg-S PatchTST_ad
"""


def paddlex(model_name: str, is_pir: bool) -> list[str]:
    """PaddleX 3.7, which PaddleOCR 3 runs its models with."""
    onednn = ["config.enable_mkldnn()", "config.set_mkldnn_cache_capacity(10)"]
    if model_name in _PADDLEX_WITHOUT_ONEDNN.split():
        onednn = ["config.disable_mkldnn()"]
    return [
        *onednn,
        "config.set_cpu_math_library_num_threads(10)",
        f"config.enable_new_ir({model_name not in _PADDLEX_WITHOUT_NEW_IR.split()})",
        "config.enable_new_executor()",
        "config.set_optimization_level(3)",
        "config.enable_memory_optim()",
        "config.disable_glog_info()",
    ]


def paddleocr2(model_name: str, is_pir: bool) -> list[str]:
    """PaddleOCR 2.10. Its `enable_mkldnn=False` makes no call, so oneDNN stays on."""
    return [
        "config.enable_memory_optim()",
        "config.disable_glog_info()",
        'config.delete_pass("conv_transpose_eltwiseadd_bn_fuse_pass")',
        'config.delete_pass("matmul_transpose_reshape_fuse_pass")',
        "config.switch_use_feed_fetch_ops(False)",
        "config.switch_ir_optim(True)",
    ]


def rapidocr(model_name: str, is_pir: bool) -> list[str]:
    """RapidOCR 3.10: as for PP-OCRv5 and later, which are .json files, or as for PP-OCRv4."""
    if not is_pir:
        return ["config.disable_mkldnn()", *paddleocr2(model_name, is_pir)]
    return [
        "config.disable_mkldnn()",
        "config.enable_new_ir(True)",
        "config.enable_new_executor()",
        "config.set_optimization_level(3)",
        "config.enable_memory_optim()",
    ]
