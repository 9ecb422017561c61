from fixdata.formats.pickles.arguments cimport ArgumentReader
from fixdata.formats.pickles.array_opcodes cimport ArrayOpcodes
