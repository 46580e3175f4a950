"""Hugging Face's ResNet-50, with random weights, on ttnn by tt-symbiote. Usage: resnet.py L1_SMALL_SIZE"""

import os
import sys

os.environ["MESH_DEVICE"] = "N150"

import torch
import transformers
import tt_symbiote
import ttnn

if not os.path.exists("resnet-50"):
    config = transformers.ResNetConfig(num_labels=1000)  # Its defaults are those of ResNet-50.
    transformers.ResNetForImageClassification(config).save_pretrained("resnet-50")

mesh = ttnn.open_mesh_device(ttnn.MeshShape(1, 1), l1_small_size=int(sys.argv[1]))
model = tt_symbiote.AutoModelForImageClassification.from_pretrained("resnet-50", dtype=torch.bfloat16).eval()
tt_symbiote.set_device(model, mesh)
with torch.no_grad():
    for _ in range(2):
        model(pixel_values=torch.zeros(1, 3, 224, 224, dtype=torch.bfloat16))
ttnn.close_mesh_device(mesh)
