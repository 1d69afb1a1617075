package skills

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"pincer/workspace/clip"
)

const maxHeader = 32 << 10

// document is a Markdown file with optional YAML front matter.
type document struct {
	header
	body string
}

// header holds the keys that Pincer acts on; others are ignored.
type header struct {
	Name            string `yaml:"name"`
	Description     string `yaml:"description"`
	UserInvocable   *bool  `yaml:"user-invocable"`
	NotForModel     bool   `yaml:"disable-model-invocation"`
	Model           string `yaml:"model"`
	Tools           words  `yaml:"tools"`
	DisallowedTools words  `yaml:"disallowedTools"`
	// Metadata may have any shape, so it is decoded only as far as it fits.
	Metadata yaml.Node `yaml:"metadata"`
}

func parse(text string) (document, error) {
	var doc document
	first, rest, _ := strings.Cut(strings.TrimSpace(text), "\n")
	if strings.TrimSpace(first) != "---" {
		doc.body = strings.TrimSpace(text)
		return doc, nil
	}
	lines := strings.Split(rest, "\n")
	end := slices.IndexFunc(lines, func(line string) bool { return strings.TrimRight(line, " \t") == "---" })
	if end < 0 {
		return doc, errors.New("its front matter has no closing ---")
	}
	doc.body = strings.TrimSpace(strings.Join(lines[end+1:], "\n"))
	if len(rest)-len(doc.body) > maxHeader {
		return doc, fmt.Errorf("its front matter is over %d KiB", maxHeader>>10)
	}
	// The leading newline keeps the line numbers in an error true to the file.
	if err := yaml.Unmarshal([]byte("\n"+strings.Join(quoteProse(lines[:end]), "\n")), &doc.header); err != nil {
		return doc, errors.New("bad front matter: " + oneLine(err.Error()))
	}
	doc.Name, doc.Description = strings.TrimSpace(doc.Name), oneLine(doc.Description)
	return doc, nil
}

// quoteProse mends what other assistants accept and YAML does not, or would
// cut short: a colon or a # in a description, and a hint such as "[a] [b]".
func quoteProse(lines []string) []string {
	for i := range lines {
		key, value, _ := strings.Cut(lines[i], ":")
		if key != "description" && key != "argument-hint" {
			continue
		}
		end := i + 1
		for end < len(lines) && (lines[end] == "" || lines[end][0] == ' ') {
			end++
		}
		value = strings.TrimSpace(value + strings.Join(lines[i+1:end], ""))
		if key == "argument-hint" || strings.IndexAny(value, `"'[{|>`) != 0 {
			clear(lines[i:end])
			lines[i] = key + ": " + strconv.Quote(value)
		}
	}
	return lines
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

func checkName(name string) error {
	odd := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_.:", r)
	}
	if name == "" || len(name) > 64 || strings.ContainsFunc(name, odd) {
		return fmt.Errorf("the name %q must be 1 to 64 letters, digits or hyphens", clip.Head(name, 80))
	}
	return nil
}

// words is a YAML list, or one string of words with commas or spaces between.
type words []string

func (w *words) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind != yaml.ScalarNode {
		*w = words{}
		return node.Decode((*[]string)(w))
	}
	depth := 0 // "Bash(git diff)" is one word
	*w = strings.FieldsFunc(node.Value, func(r rune) bool {
		switch r {
		case '(':
			depth++
		case ')':
			depth--
		}
		return depth <= 0 && (r == ',' || unicode.IsSpace(r))
	})
	return nil
}
