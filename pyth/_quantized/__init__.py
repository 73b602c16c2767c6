"""Quantized tensors: dense integers, with scales and zero points that give them their values."""

from pyth._quantized import api, quantize
