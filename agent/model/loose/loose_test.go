package loose

import (
	"encoding/json"
	"strings"
	"testing"
)

var whole = map[string]string{
	``:                                   `{}`,
	`{ "a": "<b>" }`:                     `{"a":"<b>"}`,
	`{'a': 'it\'s "x"', 'n': 1,}`:        `{"a":"it's \"x\"","n":1}`,
	`{a: True, b: None, c: [1,2,]}`:      `{"a":true,"b":null,"c":[1,2]}`,
	"{\"a\": \"one\n\ttwo }\"}":          `{"a":"one\n\u0009two }"}`,
	`{"re": "\d+\.go", "p": "C:\\new",}`: `{"re":"\\d+\\.go","p":"C:\\new"}`,
	`{"a": "§0 \u00e9 ...",}`:            `{"a":"§0 \u00e9 ..."}`,
	"```json\n{\"a\": 1}\n```":           `{"a":1}`,
	`"{\"a\": 1}"`:                       `{"a":1}`,
}

func TestWholeObjectsAreMendedWithoutChangingTheirStrings(t *testing.T) {
	for text, want := range whole {
		if got, _, err := Object(text); string(got) != want {
			t.Errorf("%s gave %s, %v", text, got, err)
		}
	}
}

func TestNothingIsCompletedOrGuessed(t *testing.T) {
	refused := []string{
		`[1]`, `<<not json>>`, `{} {}`, `{"a": "echo "b"}`, `{"a": [1, ...]}`, `{"a": "x" + "y"}`, `{§0: "x"}`,
		strings.Repeat(`{"a":`, 200) + "1" + strings.Repeat("}", 200),
	}
	for text := range whole {
		for end := 1; end < len(text); end++ {
			refused = append(refused, text[:end])
		}
	}
	for _, text := range refused {
		if got, _, err := Object(text); err == nil {
			t.Errorf("%s gave %s", text, got)
		}
	}
}

func FuzzObject(f *testing.F) {
	for text := range whole {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, _, err := Object(text)
		if err != nil {
			return
		}
		if !json.Valid(got) || got[0] != '{' {
			t.Fatalf("gave %s", got)
		}
		if cut, _, err := Object(string(got[:len(got)-1])); err == nil {
			t.Fatalf("%s without its end gave %s", got, cut)
		}
	})
}
