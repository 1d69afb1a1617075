// Package loose reads the sloppy JSON of weak models: single quotes, bare keys,
// trailing commas, raw newlines. It never completes a value that is cut short.
package loose

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/kaptinlin/jsonrepair"
)

// The reasons why text is not a value.
var (
	ErrCut     = errors.New("the JSON is cut off")
	ErrInvalid = errors.New("it is not valid JSON")
)

const (
	// maxSkeleton bounds what is repaired, strings aside.
	maxSkeleton = 64 << 10
	maxDepth    = 100
	// slot starts the stand-in for a string.
	slot = "§"
)

// Value reads the object or list that starts text, and returns it as compact
// JSON with the text that follows.
func Value(text string) (value json.RawMessage, rest string, repaired bool, err error) {
	text = strings.TrimSpace(text)
	if text == "" || text[0] != '{' && text[0] != '[' {
		return nil, "", false, ErrInvalid
	}
	skeleton, texts, rest, err := split(text)
	if err != nil {
		return nil, "", false, err
	}
	var out bytes.Buffer
	if json.Compact(&out, []byte(text[:len(text)-len(rest)])) == nil {
		return out.Bytes(), rest, false, nil
	}
	value, err = repair(skeleton, texts)
	return value, rest, true, err
}

// Object reads text that holds one object and nothing else. It may be fenced,
// or encoded twice. No text at all means no members.
func Object(text string) (object json.RawMessage, repaired bool, err error) {
	text = strings.TrimSpace(text)
	inner := Unfence(text)
	if strings.HasPrefix(text, `"`) && json.Unmarshal([]byte(text), &inner) != nil {
		return nil, false, ErrInvalid
	}
	if inner == "" || inner == "null" {
		return json.RawMessage("{}"), false, nil
	}
	object, rest, repaired, err := Value(inner)
	if err == nil && (rest != "" || object[0] != '{') {
		return nil, false, ErrInvalid
	}
	return object, repaired || inner != text, err
}

// Unfence returns the inside of text that is one fenced block, or else text.
func Unfence(text string) string {
	opener, inside, _ := strings.Cut(text, "\n")
	inside, closed := strings.CutSuffix(inside, "```")
	if !closed || !strings.HasPrefix(opener, "```") {
		return text
	}
	return strings.TrimSpace(inside)
}

// split finds the end of a value and sets its strings aside. The repair library
// guesses inside strings, and would turn the pattern \d into d.
func split(text string) (skeleton string, texts []string, rest string, err error) {
	var out strings.Builder
	depth := 0
	for text != "" && depth <= maxDepth && !strings.HasPrefix(text, slot) {
		if text[0] == '"' || text[0] == '\'' {
			var quoted string
			if quoted, text, err = cutString(text); err != nil {
				return "", nil, "", err
			}
			fmt.Fprintf(&out, `"%s%d"`, slot, len(texts))
			texts = append(texts, quoted)
			continue
		}
		switch text[0] {
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		}
		out.WriteByte(text[0])
		text = text[1:]
		if depth == 0 {
			return out.String(), texts, text, nil
		}
	}
	if text != "" {
		return "", nil, "", ErrInvalid
	}
	return "", nil, "", ErrCut
}

// cutString takes the quoted string that starts text and returns it as JSON.
func cutString(text string) (quoted, rest string, err error) {
	var out strings.Builder
	out.WriteByte('"')
	for i := 1; i < len(text); i++ {
		switch b := text[i]; {
		case b == text[0]:
			// Anything else after a quote leaves it unclear where the string ends.
			if next := strings.TrimSpace(text[i+1:]); next != "" && !strings.ContainsAny(next[:1], ",:}]") {
				return "", "", ErrInvalid
			}
			return out.String() + `"`, text[i+1:], nil
		case b == '\\' && isEscape(text[i+1:]):
			out.WriteString(text[i : i+2])
			i++
		case b == '\\' && strings.HasPrefix(text[i+1:], "'"):
			out.WriteByte('\'')
			i++
		case b == '\\' || b == '"':
			out.Write([]byte{'\\', b})
		case b == '\n':
			out.WriteString(`\n`)
		case b < ' ':
			fmt.Fprintf(&out, `\u%04x`, b)
		default:
			out.WriteByte(b)
		}
	}
	return "", "", ErrCut
}

func isEscape(text string) bool {
	if len(text) >= 5 && text[0] == 'u' {
		_, err := strconv.ParseUint(text[1:5], 16, 16)
		return err == nil
	}
	return text != "" && strings.ContainsAny(text[:1], `"\/bfnrt`)
}

func repair(skeleton string, texts []string) (json.RawMessage, error) {
	// The library drops an ellipsis, which stands for something left out.
	if len(skeleton) > maxSkeleton || strings.Contains(skeleton, "...") {
		return nil, ErrInvalid
	}
	mended, err := jsonrepair.Repair(skeleton)
	parts := strings.Split(mended, `"`+slot)
	if err != nil || len(parts) != len(texts)+1 {
		return nil, ErrInvalid
	}
	for i, text := range texts {
		after, intact := strings.CutPrefix(parts[i+1], strconv.Itoa(i)+`"`)
		if !intact {
			return nil, ErrInvalid
		}
		parts[i+1] = text + after
	}
	var out bytes.Buffer
	if json.Compact(&out, []byte(strings.Join(parts, ""))) != nil || out.Bytes()[0] != skeleton[0] {
		return nil, ErrInvalid
	}
	return out.Bytes(), nil
}
