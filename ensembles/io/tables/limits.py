"""The largest table that is read. All but the line length are checked before any parsing."""

MAX_BYTES = 4 << 30
MAX_LINES = 20_000_000
MAX_COLUMNS = 100_000
MAX_CELLS = 250_000_000
MAX_LINE_LENGTH = 4 << 20

# Past GZIP_ALLOWANCE bytes, a gzip file may unpack to at most this many times its size.
MAX_GZIP_RATIO = 200
GZIP_ALLOWANCE = 16 << 20
