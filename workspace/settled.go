package workspace

import "time"

// Settled reports whether a file's change time, in nanoseconds, is old enough
// that any change after now is bound to get another.
func Settled(changed int64, now time.Time) bool {
	tick := 30 * time.Millisecond
	if changed%int64(time.Second) == 0 {
		tick = 3 * time.Second // FAT and HFS+ count whole seconds
	}
	return changed < now.Add(-tick).UnixNano()
}
