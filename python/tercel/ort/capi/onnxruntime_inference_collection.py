from tercel.ort.binding import IOBinding
from tercel.ort.session import InferenceSession
from tercel.ort.value import OrtValue

__all__ = ["IOBinding", "InferenceSession", "OrtValue"]
