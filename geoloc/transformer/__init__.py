"""Fine-tuned Hugging Face encoders. These need the [transformer] extra."""

from geoloc.transformer.encoder import preprocess
from geoloc.transformer.estimator import TransformerGeolocator

__all__ = ["TransformerGeolocator", "preprocess"]
