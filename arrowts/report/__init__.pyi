from .entries import Entry as Entry
from .writing import write as write
