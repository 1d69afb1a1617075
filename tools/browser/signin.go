package browser

import (
	"context"
	"crypto/subtle"
	"encoding/base64"
	"net/http"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/chromedp"
)

const (
	gateUser = "pincer"
	// signInPage is answered by the gate itself.
	signInPage = "http://gate.invalid/"
)

// admit answers a request that has no password or only signs in, and reports
// whether it is to be carried instead.
func (g *gate) admit(w http.ResponseWriter, r *http.Request) bool {
	want := "Basic " + base64.StdEncoding.EncodeToString([]byte(gateUser+":"+g.password))
	switch {
	case subtle.ConstantTimeCompare([]byte(r.Header.Get("Proxy-Authorization")), []byte(want)) != 1:
		w.Header().Set("Proxy-Authenticate", `Basic realm="pincer"`)
		w.WriteHeader(http.StatusProxyAuthRequired)
	case r.URL.String() == signInPage:
		w.Header().Set("Content-Type", "text/html")
		_, _ = w.Write([]byte(`<link rel="icon" href="data:,">`))
	default:
		return true
	}
	return false
}

// signIn answers the gate's challenge once. Chromium has no setting for a
// proxy's password, but from then on sends it with every request.
func (g *gate) signIn(tab context.Context) error {
	ctx, cancel := context.WithCancel(tab)
	defer cancel()
	credentials := &fetch.AuthChallengeResponse{
		Response: fetch.AuthChallengeResponseResponseProvideCredentials, Username: gateUser, Password: g.password,
	}
	err := chromedp.Listen(ctx, func(ev any) {
		switch ev := ev.(type) {
		case *fetch.EventRequestPaused:
			go chromedp.Call(ctx, fetch.ContinueRequest, fetch.ContinueRequestParams{RequestID: ev.RequestID}) //nolint:errcheck // the navigation reports it
		case *fetch.EventAuthRequired:
			go chromedp.Call(ctx, fetch.ContinueWithAuth, fetch.ContinueWithAuthParams{RequestID: ev.RequestID, AuthChallengeResponse: credentials}) //nolint:errcheck // likewise
		}
	})
	if err != nil {
		return err
	}
	if _, err := chromedp.Call(ctx, fetch.Enable, fetch.EnableParams{HandleAuthRequests: new(true)}); err != nil {
		return err
	}
	if err := chromedp.Do(ctx, chromedp.Navigate(signInPage), chromedp.Navigate("about:blank")); err != nil {
		return err
	}
	_, err = chromedp.Call(ctx, fetch.Disable, cdp.Empty{})
	return err
}
