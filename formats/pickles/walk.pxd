from fixdata.formats.pickles.arguments cimport ArgumentReader
from fixdata.formats.pickles.array_opcodes cimport ArrayOpcodes
from fixdata.formats.pickles.context cimport Context, Name
from fixdata.formats.pickles.memo cimport Memo
