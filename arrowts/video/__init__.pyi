from .camera import CameraMotion as CameraMotion
from .camera import fit_camera as fit_camera
from .detection import corners as corners
from .klt import track as track
from .path import CameraPath as CameraPath
from .path import camera_path as camera_path
from .scales import pyramid as pyramid
