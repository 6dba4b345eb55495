"""Images to vectors, with timm, torchvision or plain pixels."""

from ._embedder import DEFAULT_MODEL, Batch, ImageEmbedder

__all__ = ["DEFAULT_MODEL", "Batch", "ImageEmbedder"]
