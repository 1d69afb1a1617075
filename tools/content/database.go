package content

import "bytes"

// IsSQLite reports whether data starts as an SQLite database.
func IsSQLite(data []byte) bool { return bytes.HasPrefix(data, []byte("SQLite format 3\x00")) }
