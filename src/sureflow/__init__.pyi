from .errors import FileError as FileError
from .errors import InputError as InputError
from .errors import SureflowError as SureflowError
from .flow import Flow as Flow
