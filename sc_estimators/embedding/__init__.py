"""Images to vectors, with timm, torchvision or plain pixels."""

from ._embedder import DEFAULT_MODEL, PIXELS, ImageEmbedder

__all__ = ["DEFAULT_MODEL", "PIXELS", "ImageEmbedder"]
