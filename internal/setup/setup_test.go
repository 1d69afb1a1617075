package setup

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"pincer/agent/event"
)

var errClosed = errors.New("closed")

// serve lists models to whoever has the key, and fails the test on any other key.
func serve(t *testing.T, key string, models ...string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch got := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "); {
		case got == "wrong":
			http.Error(w, "no such key", http.StatusUnauthorized)
		case got != key:
			t.Errorf("the key %q came to the wrong server", got)
		case r.URL.Path != "/v1/models" || models == nil:
			http.NotFound(w, r)
		default:
			fmt.Fprintf(w, `{"data":[{"id":"%s"}]}`, strings.Join(models, `"},{"id":"`))
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// user gives the answers in turn. "Esc", or having none left, closes a dialog.
type user struct {
	t       *testing.T
	answers []string
	saw     string
}

func (u *user) ask(_ context.Context, title, text string, secret bool) (string, error) {
	if secret != strings.Contains(title, "key") {
		u.t.Errorf("%q: secret is %v", title, secret)
	}
	u.saw += title + text
	answer := "Esc"
	if len(u.answers) > 0 {
		answer, u.answers = u.answers[0], u.answers[1:]
	}
	if answer == "Esc" {
		return "", errClosed
	}
	return answer, nil
}

func (u *user) choose(ctx context.Context, title, text string, items []event.Item) (string, error) {
	answer, err := u.ask(ctx, title, text+fmt.Sprint(items), false)
	if err == nil && !slices.ContainsFunc(items, func(item event.Item) bool { return item.Value == answer }) {
		u.t.Fatalf("%q is not among %v", answer, items)
	}
	return answer, err
}

func TestFirstRun(t *testing.T) {
	first, second := serve(t, "", "small", "large")+"/v1", serve(t, "", "large")+"/v1"
	keyed, unlisted := serve(t, "quince", "a", "b"), serve(t, "")
	local := []Server{{"Web app", unlisted + "/v1"}, {"One", first}, {"Two", second}}
	const enter = "Enter a server's address"
	for name, c := range map[string]struct {
		servers []Server
		env     map[string]string
		answers []string
		want    Choice
		err     error
		saw     string
	}{
		"local model": {servers: local, env: map[string]string{"OPENAI_API_KEY": "quince"}, answers: []string{"small"}, want: Choice{first, "small", ""}, saw: "OpenAI"},
		"same name":   {servers: local, answers: []string{"large (Two)"}, want: Choice{second, "large", ""}},
		"key in a variable": {
			env:     map[string]string{"OPENAI_API_KEY": "quince", "OPENAI_BASE_URL": keyed + "/v1"},
			answers: []string{"OpenAI", "b"}, want: Choice{keyed + "/v1", "b", ""},
		},
		"typed":       {answers: []string{enter, strings.TrimPrefix(keyed, "http://"), " quince ", "a"}, want: Choice{keyed + "/v1", "a", "quince"}},
		"only model":  {answers: []string{enter, second, ""}, want: Choice{second, "large", ""}},
		"other name":  {answers: []string{enter, first, "", "Enter another name", "mine"}, want: Choice{first, "mine", ""}},
		"no list":     {answers: []string{enter, unlisted + "/v1", "", "mine"}, want: Choice{unlisted + "/v1", "mine", ""}},
		"wrong key":   {answers: []string{enter, keyed + "/v1", "wrong"}, err: errClosed, saw: "no such key"},
		"bad address": {answers: []string{enter, "not an address"}, err: errClosed, saw: "not a web address"},
		"no address":  {answers: []string{enter, " "}, err: errClosed, saw: "no address was entered"},
		"back to demo": {
			answers: []string{"Enter a provider's key", "Groq", "Esc", "Try the demo"}, err: ErrDemo, saw: "GROQ_API_KEY",
		},
	} {
		t.Run(name, func(t *testing.T) {
			u := &user{t: t, answers: c.answers}
			guide := Guide{Choose: u.choose, Ask: u.ask, Dismissed: errClosed, Servers: c.servers, Patience: time.Minute, Getenv: func(name string) string { return c.env[name] }}
			got, err := guide.Run(t.Context())
			if got != c.want || !errors.Is(err, c.err) || len(u.answers) > 0 {
				t.Errorf("got %+v, %v, with %q unasked", got, err, u.answers)
			}
			if !strings.Contains(u.saw, c.saw) || strings.Contains(u.saw, "quince") {
				t.Errorf("the user saw %s", u.saw)
			}
		})
	}
}
