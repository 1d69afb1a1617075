package skills

import (
	"cmp"
	"errors"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

var (
	// The last branch takes in a price such as $1.50, to leave it alone.
	placeholders = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\$ARGUMENTS\[\d\]|\$ARGUMENTS\b|\$@|\$\d+(?:[.,]\d+)?`)
	})
	arguments = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`"[^"]*"|'[^']*'|\S+`) })
)

// Expand returns the text that "/name args" stands for, if name is a skill or a command.
func (l *Library) Expand(name, args string) (string, bool) {
	p, ok := l.command(name)
	if !ok {
		return "", false
	}
	return p.located(p.fill(strings.TrimSpace(args))), true
}

// command prefers a skill to a command file of the same name.
func (l *Library) command(name string) (prompt, bool) {
	if p := l.skills[strings.ToLower(name)]; p.forUser {
		return p, true
	}
	p := l.commands[strings.ToLower(name)]
	return p, p.forUser
}

// fill puts arguments in their places, and after the text if any has none.
func (p prompt) fill(args string) string {
	each := arguments().FindAllString(args, -1)
	placed, whole := map[int]bool{}, false
	nth := func(n int, otherwise string) string {
		if n < 0 || n >= len(each) {
			return otherwise
		}
		placed[n] = true
		if word := each[n]; len(word) > 1 && word[0] == word[len(word)-1] && strings.ContainsAny(word[:1], `"'`) {
			return word[1 : len(word)-1]
		}
		return each[n]
	}
	text := placeholders().ReplaceAllStringFunc(p.body, func(found string) string {
		if found == "$ARGUMENTS" || found == "$@" {
			whole = true
			return args
		}
		if index, ok := strings.CutPrefix(found, "$ARGUMENTS["); ok {
			return nth(int(index[0]-'0'), "")
		}
		n, err := strconv.Atoi(found[1:])
		if err != nil {
			return found
		}
		return nth(n-p.firstArgument, found) // with no such argument it may be a script's own
	})
	if !whole && len(placed) < len(each) {
		text += "\n\nArguments: " + args
	}
	return text
}

// firstArgument follows the assistant whose folder it is.
func (s shelf) firstArgument() int {
	if filepath.Base(s.dir) == ".claude" {
		return 0
	}
	return 1
}

func (l *Library) loadCommands(s shelf) {
	l.eachMarkdown(s, "commands", func(stem string, doc document) error {
		p := newPrompt(doc, strings.NewReplacer("/", ":", " ", "-").Replace(stem), "command")
		if err := checkName(p.name); err != nil {
			return err
		}
		if p.body == "" {
			return errors.New("it has no text")
		}
		firstLine, _, _ := strings.Cut(p.body, "\n")
		p.description = cmp.Or(p.description, strings.TrimLeft(firstLine, "# "))
		p.firstArgument = s.firstArgument()
		keepFirst(l.commands, p.name, p)
		return nil
	})
}
