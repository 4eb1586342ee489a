"""Creates the detector that the parameters select."""

from eqa_nav.perception.detector import Detector, OwlDetector
from eqa_nav.plugins import load_plugin
from eqa_nav.settings import DetectorParameters


def create_detector(parameters: DetectorParameters) -> Detector:
    """Return OWL-ViT, or the result of calling the MODULE:NAME plugin with `parameters`."""
    if ":" not in (name := parameters.detector_model):
        return OwlDetector(parameters)
    return load_plugin("detector", name, "the parameters")(parameters)
