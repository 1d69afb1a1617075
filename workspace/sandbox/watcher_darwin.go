package sandbox

// watcher watches nothing on macOS, where that needs cgo or a descriptor for each folder.
type watcher struct{}

func (*watcher) add(string, int) int            { return 0 }
func (*watcher) remove(int)                     {}
func (*watcher) drain() (map[change]bool, bool) { return nil, false }
func (*watcher) close()                         {}
