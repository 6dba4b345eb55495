"""Images to vectors, with timm, torchvision or plain pixels."""

from ._embedder import DEFAULT_MODEL, PIXELS, ImageEmbedder
from ._images import UNREADABLE, Source, open_image

__all__ = ["DEFAULT_MODEL", "PIXELS", "UNREADABLE", "ImageEmbedder", "Source", "open_image"]
