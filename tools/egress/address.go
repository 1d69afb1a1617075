// Package egress connects tools to the network, at only the addresses that
// policy has judged.
package egress

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/net/idna"

	"pincer/agent/event"
)

// Parse reads a web address as people type it. One with no scheme is https,
// or http if its host is private.
func Parse(text string) (*url.URL, error) {
	text = strings.TrimSpace(text)
	bare := !strings.Contains(text[:strings.IndexAny(text+"?", "?#")], "://")
	full := text
	if bare {
		full = "https://" + text
	}
	u, err := url.Parse(full)
	if err != nil {
		return nil, fmt.Errorf("%.200q is not an http or https URL", text)
	}
	if err := Normalize(u); err != nil {
		return nil, err
	}
	if bare && Effect(u, false).Private {
		u.Scheme = "http"
	}
	return u, nil
}

// Normalize gives the host of u its one spelling, so that a rule about a host
// holds however it is written.
func Normalize(u *url.URL) error {
	if u.Scheme != "http" && u.Scheme != "https" {
		return fmt.Errorf("only http and https URLs can be opened, not %s:, so use read_file for a file or serve it over http", u.Scheme)
	}
	host, err := canonical(u.Hostname())
	if err != nil {
		return err
	}
	if u.Port() == "" {
		u.Host = strings.TrimSuffix(net.JoinHostPort(host, ""), ":")
		return nil
	}
	port, err := strconv.ParseUint(u.Port(), 10, 16)
	if err != nil {
		return fmt.Errorf("%s is not a port number", u.Port())
	}
	u.Host = net.JoinHostPort(host, strconv.FormatUint(port, 10))
	return nil
}

func canonical(host string) (string, error) {
	name := strings.ToLower(host)
	if strings.ContainsFunc(name, func(r rune) bool { return r > unicode.MaxASCII }) {
		var err error
		if name, err = idna.Lookup.ToASCII(name); err != nil {
			return "", fmt.Errorf("%q is not a host name: %w", host, err)
		}
	}
	name = strings.TrimRight(name, ".")
	if addr, err := netip.ParseAddr(name); err == nil {
		return addr.Unmap().String(), nil
	}
	// Browsers and proxies read 0x7f.1 and 2130706433 as addresses.
	last := name[strings.LastIndex(name, ".")+1:]
	numeric := strings.Trim(last, "0123456789") == "" || strings.HasPrefix(last, "0x") && strings.Trim(last[2:], "0123456789abcdef") == ""
	if numeric || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-_.") != "" {
		return "", fmt.Errorf("%q is neither a host name nor an address in its usual form", host)
	}
	return name, nil
}

// Effect describes a request to a normalized URL. It looks nothing up, because
// a look-up would already carry the name off the machine.
func Effect(u *url.URL, mutates bool) event.Effect {
	effect := event.Effect{Kind: event.Network, Host: hostPort(u), Mutates: mutates}
	if addrs := literal(u.Hostname()); addrs != nil {
		effect.Private = private(addrs[0])
	}
	return effect
}

// Loopback reports whether a URL names this machine in so many words.
func Loopback(u *url.URL) bool {
	addrs := literal(u.Hostname())
	return addrs != nil && (addrs[0].IsLoopback() || addrs[0].IsUnspecified())
}

func hostPort(u *url.URL) string {
	usual := map[string]string{"http": "80", "https": "443"}[u.Scheme]
	return net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), usual))
}

// literal returns the addresses of a host that needs no look-up.
func literal(host string) []netip.Addr {
	if addr, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{addr}
	}
	if host == "localhost" || strings.HasSuffix(host, ".localhost") {
		return []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}
	}
	return nil
}

// private reports whether an address is not on the public internet.
func private(addr netip.Addr) bool {
	addr = addr.Unmap().WithZone("")
	if nat64 := netip.MustParsePrefix("64:ff9b::/96"); nat64.Contains(addr) {
		addr = netip.AddrFrom4([4]byte(addr.AsSlice()[12:]))
	}
	for block := range strings.FieldsSeq("0.0.0.0/8 100.64.0.0/10 192.0.0.0/24 198.18.0.0/15 240.0.0.0/4 ::/96 64:ff9b:1::/48 fec0::/10") {
		if netip.MustParsePrefix(block).Contains(addr) {
			return true
		}
	}
	return addr.IsPrivate() || !addr.IsGlobalUnicast()
}
