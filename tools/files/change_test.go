package files

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"pincer/agent/event"
	"pincer/internal/testkit"
	"pincer/tools"
	"pincer/tools/tooltest"
	"pincer/workspace/text"
)

func edit(path, old, with string) args { return args{"path": path, "old_text": old, "new_text": with} }
func write(path, content string) args  { return args{"path": path, "content": content} }

func TestChangesKeepTheEncoding(t *testing.T) {
	for _, encoding := range []text.Encoding{text.Plain, text.UTF8BOM, text.UTF16LE, text.UTF16BE} {
		as := func(s string) string { return string(encoding.Encode([]byte(s))) }
		p := newProject(t, map[string]string{"f": as("😀\r\nn=1\r\n")})
		p.ok(p.Read(), args{"path": "f"})
		p.ok(p.Edit(), edit("f", "n=1", "n=é\nm=2"))
		p.holds("f", as("😀\r\nn=é\r\nm=2\r\n"))
		p.ok(p.Write(), write("f", "ü\n"))
		p.holds("f", as("ü\r\n"))
	}
}

func TestRefusedEditsSayWhatToDo(t *testing.T) {
	p := newProject(t, map[string]string{
		"f": rows(50) + "func save(one int) {\n\tflush()\n}\n", "old": "a \xf1\n", "blob": "a\x00", "torn": "\xff\xfea\x00\x00\xd8",
	})
	p.fails(p.Edit(), edit("f", "func save(all int) {\n\tflush()", "x"), "at line 51", "start at line 43, and call edit_file again:\nrow 43.\n", "row 50.\nfunc save(one int) {")
	p.fails(p.Edit(), edit("f", "row 5", "x"), "lines 5, 50", "replace_all")
	p.fails(p.Edit(), edit("f", "flush", "flush"), "as it is")
	p.fails(p.Edit(), edit("f", "", "x"), "write_file")
	p.fails(p.Edit(), edit("none", "a", "b"), "write_file")
	p.fails(p.Edit(), edit("old", "a", "é"), "not UTF-8")
	p.fails(p.Edit(), edit("blob", "a", "b"), "binary")
	p.fails(p.Edit(), edit("torn", "a", "b"), "damaged UTF-16")
	p.fails(p.Write(), write("f/x", ""), "not a directory")
	testkit.Has(t, p.ok(p.Edit(), args{"path": "f", "old_text": "row", "new_text": "row row", "replace_all": true}), "50 places")
}

func TestOnlyWhatTheCallerHasSeenIsReplaced(t *testing.T) {
	for _, filler := range []string{"", strings.Repeat("filler\n", maxWhole/6)} {
		p := newProject(t, map[string]string{"f": "v=1\n" + filler, "empty": ""})
		p.ok(p.Write(), write("empty", "x"))
		p.ok(p.Edit(), edit("f", "v=1", "v=2"))
		p.fails(p.Write(), write("f", "x"), "not read it")

		p.ok(p.Read(), args{"path": "f"})
		child := testkit.Must(p.Write().Prepare(tools.WithCaller(t.Context(), "child"), testkit.Must(json.Marshal(write("f", "x")))))
		if _, err := child.Run(t.Context(), tooltest.Grant()); err == nil {
			t.Error("the parent's read counted for a sub-agent")
		}
		p.save("f", "v=33\n"+filler)
		p.fails(p.Write(), write("f", "x"), "changed since")
		p.fails(p.Edit(), edit("f", "v=", "w="), "changed since")

		p.Touched([]string{"f"})
		p.ok(p.Edit(), edit("f", "v=", "w="))
		p.ok(p.Edit(), edit("f", "w=", "x="))
		p.fails(p.Write(), write("f", "x"), "changed since")
		p.save("f", "x=444\n"+filler)
		p.fails(p.Edit(), edit("f", "x=", "y="), "changed since")

		p.readAll("f")
		p.ok(p.Write(), write("f", "one"))
		p.save("f", "one")
		p.ok(p.Write(), write("f", ""))
		p.holds("f", "")
	}
}

// readAll follows the pages of a file to its end.
func (p project) readAll(name string) {
	for offset := 1; offset > 0; {
		_, next, _ := strings.Cut(p.ok(p.Read(), args{"path": name, "offset": offset}), "Continue with offset=")
		offset, _ = strconv.Atoi(strings.TrimSuffix(next, ".]"))
	}
}

func TestAPartlyReadFileIsNotReplaced(t *testing.T) {
	p := newProject(t, map[string]string{"f": rows(30), "edited": rows(30), "emptied": "v=1\n"})
	p.ok(p.Read(), args{"path": "f", "limit": 10})
	p.ok(p.Read(), args{"path": "f", "offset": 21})
	p.fails(p.Write(), write("f", "x"), "only part", "offset=11")
	p.ok(p.Read(), args{"path": "f", "offset": 5})
	p.ok(p.Read(), args{"path": "f", "limit": 1})
	p.ok(p.Write(), write("f", "x"))

	p.ok(p.Read(), args{"path": "edited", "limit": 10})
	p.ok(p.Edit(), edit("edited", "row 7", "seven"))
	p.fails(p.Write(), write("edited", "x"), "only part")

	p.ok(p.Read(), args{"path": "emptied"})
	p.save("emptied", "")
	p.fails(p.Write(), write("emptied", "x"), "changed since")
}

func TestAFileWithALineThatWasCutIsNotReplaced(t *testing.T) {
	p := newProject(t, map[string]string{"page.html": "<h1>\n<img src=" + strings.Repeat("A", 50_000) + ">\nend\n"})
	testkit.Has(t, p.ok(p.Read(), args{"path": "page.html"}), "line cut")
	p.ok(p.Read(), args{"path": "page.html", "offset": 2, "limit": 1})
	p.ok(p.Read(), args{"path": "page.html", "offset": 3})
	p.fails(p.Write(), write("page.html", "x"), "only part", "too long")
	p.ok(p.Edit(), edit("page.html", "h1", "h2"))
}

func TestALargeFileThatTheCallerWroteStaysKnown(t *testing.T) {
	p := newProject(t, nil)
	p.ok(p.Write(), write("f", strings.Repeat("filler\n", maxWhole/6)))
	p.ok(p.Read(), args{"path": "f", "limit": 1})
	p.ok(p.Write(), write("f", "x"))
}

func TestAChangeDuringTheApprovalIsSpared(t *testing.T) {
	p := newProject(t, map[string]string{"edited": "v=1\n", "grown": "v=1\n", "empty": ""})
	for name, call := range map[string]tools.Call{
		"edited": testkit.Must(tooltest.Prepare(t, p.Edit(), edit("edited", "1", "2"))),
		"empty":  testkit.Must(tooltest.Prepare(t, p.Write(), write("empty", "x"))),
		"new":    testkit.Must(tooltest.Prepare(t, p.Write(), write("new", "x"))),
	} {
		p.save(name, "v=7\n")
		if _, err := call.Run(t.Context(), tooltest.Grant()); err == nil {
			t.Errorf("%s was written", name)
		}
		p.holds(name, "v=7\n")
	}
}

func TestAmendmentsAreAppliedAndReported(t *testing.T) {
	saved := func(s string) string { return "\uFEFF" + strings.ReplaceAll(s, "\n", "\r\n") }
	gap, mine := rows(20), "top mine\n"
	for _, c := range []struct {
		grant      tools.Grant
		want, told string
	}{
		{tools.Grant{Hunks: []bool{true, false}}, "top new\n" + gap + "end old\n", "-end old\n+end new\nApplied:\n@@ line 1\n-top old\n+top new"},
		{tools.Grant{Hunks: []bool{true, true}}, "top new\n" + gap + "end new\n", "Replaced f"},
		{tools.Grant{Hunks: []bool{false, false}}, "top old\n" + gap + "end old\n", "rejected every part"},
		{tools.Grant{Edited: &mine}, mine, "-end new\n+top mine"},
	} {
		p := newProject(t, map[string]string{"f": saved("top old\n" + gap + "end old\n")})
		p.ok(p.Read(), args{"path": "f"})
		call := testkit.Must(tooltest.Prepare(t, p.Write(), write("f", "top new\n"+gap+"end new\n")))
		equal(t, call.Proposal(), "top new\n"+gap+"end new\n")
		c.grant.Limit = 10_000
		result, err := call.Run(t.Context(), c.grant)
		if err != nil {
			result.Text = err.Error()
		}
		testkit.Has(t, result.Text, c.told)
		p.holds("f", saved(c.want))
	}
}

func TestEffectsRevealNothingBeforeJudgement(t *testing.T) {
	p := newProject(t, map[string]string{".env": "KEY=abc\n", "plain": "KEY=abc\n"})
	outside := filepath.Join(testkit.Must(filepath.EvalSymlinks(t.TempDir())), "f")
	testkit.Check(os.WriteFile(outside, []byte("KEY=abc\n"), 0o600))
	testkit.Check(os.Symlink(outside, p.abs("link")))
	effects := func(path, old string) []event.Effect {
		return testkit.Must(tooltest.Prepare(t, p.Edit(), edit(path, old, "x"))).Effects
	}
	for _, path := range []string{".env", "link"} {
		if hit, miss := effects(path, "KEY=a"), effects(path, "KEY=z"); !reflect.DeepEqual(hit, miss) {
			t.Errorf("%s: a hit has effects %v, a miss %v", path, hit, miss)
		}
	}
	if miss := effects("plain", "KEY=z"); len(miss) != 1 || miss[0].Kind != event.Read {
		t.Errorf("a miss has effects %v", miss)
	}
	p.ok(p.Edit(), edit("link", "abc", "d"))
	equal(t, p.ok(p.Search(), args{"pattern": "KEY", "path": filepath.Dir(outside)}), outside+":1:KEY=d")
}
