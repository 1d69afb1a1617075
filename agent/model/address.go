package model

import (
	"errors"
	"net/netip"
	"net/url"
	"strings"
)

// parseAddress reads a base URL as people type or paste it.
func parseAddress(text string) (*url.URL, error) {
	text = strings.TrimSpace(text)
	if text == "" {
		return nil, errors.New("no model server is set: set MODEL_BASE_URL or a provider's key, or run pincer to choose one")
	}
	bare := !strings.Contains(text, "://")
	if bare {
		text = "https://" + text
	}
	address, err := url.Parse(text)
	if err != nil || address.Hostname() == "" || address.Scheme != "http" && address.Scheme != "https" {
		// The text is not quoted, in case it is a key in the wrong place.
		return nil, errors.New("the base URL is not a web address: it should look like http://localhost:11434/v1")
	}
	if bare && isLocal(address) {
		address.Scheme = "http"
	}
	address.Path = strings.TrimRight(address.Path, "/")
	for _, operation := range []string{"/chat/completions", "/responses"} {
		address.Path = strings.TrimSuffix(address.Path, operation)
	}
	if address.Path == "" && presetAt(address).Name == "Azure" {
		address.Path = "/openai/v1"
	}
	return address, nil
}

func isLocal(address *url.URL) bool {
	ip, err := netip.ParseAddr(address.Hostname())
	return address.Hostname() == "localhost" || err == nil && (ip.IsLoopback() || ip.IsPrivate() || ip.IsUnspecified())
}

func sameOrigin(a, b *url.URL) bool {
	return a.Scheme == b.Scheme && strings.EqualFold(a.Host, b.Host)
}

// shown leaves out the parts of an address that can hold a secret.
func shown(address *url.URL) string {
	return address.Scheme + "://" + address.Host + address.Path
}
