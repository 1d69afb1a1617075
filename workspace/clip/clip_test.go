package clip

import "testing"

func TestHeadEndsOnAWholeCharacter(t *testing.T) {
	for limit, want := range []string{"…", "a…", "a…", "a…", "a…", "a🦀…", "a🦀b", "a🦀b"} {
		if got := Head("a🦀b", limit); got != want {
			t.Errorf("%d bytes: got %q, want %q", limit, got, want)
		}
	}
}

func TestRuneStartStaysInTheTextAndNearThePosition(t *testing.T) {
	broken := []byte("\x80\x80\x80\x80\x80\x80")
	for at, want := range map[int]int{-1: 0, 5: 2, 6: 6, 99: 6} {
		if got := RuneStart(broken, at); got != want {
			t.Errorf("from %d: got %d, want %d", at, got, want)
		}
	}
}

func TestTailKeepsTheEnd(t *testing.T) {
	tail := Tail{Limit: 4}
	for _, step := range [][2]string{{"ab", "ab"}, {"cde", "bcde"}, {"123456", "3456"}} {
		if n, _ := tail.Write([]byte(step[0])); n != len(step[0]) || tail.String() != step[1] {
			t.Errorf("after %q: took %d bytes, kept %q", step[0], n, tail.String())
		}
	}
}
