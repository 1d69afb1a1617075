package policy

import (
	"errors"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"pincer/agent/event"
)

const localhost = "localhost"

// address is a host, or a pattern of hosts, and a port; zero stands for any.
type address struct {
	host string
	port int
}

func parseHost(text string) (address, error) {
	text = strings.TrimPrefix(strings.ToLower(text), "domain:")
	if strings.ContainsAny(text, "/ @,") {
		return address{}, errors.New("give one host with no scheme or path, as in net(example.com) or net(localhost:5432)")
	}
	a := address{host: strings.Trim(text, "[]")}
	if host, port, err := net.SplitHostPort(text); err == nil {
		number, err := strconv.ParseUint(port, 10, 16)
		if port != "*" && (err != nil || number == 0) {
			return address{}, errors.New("the port must be a number from 1 to 65535")
		}
		a = address{host, int(number)}
	}
	a.host = strings.TrimSuffix(a.host, ".")
	if ip, err := netip.ParseAddr(a.host); err == nil {
		if a.host = ip.Unmap().String(); a.host == "127.0.0.1" || a.host == "::1" {
			a.host = localhost
		}
	}
	if a.host == "" {
		return address{}, errors.New("the host is missing")
	}
	return a, nil
}

func (r Rule) coversHost(target address) bool {
	if r.kind != netRule {
		return false
	}
	own, _ := parseHost(r.pattern)
	return wildcard(own.host, target.host) && (own.port == 0 || own.port == target.port)
}

func (r Rule) coversEveryHost() bool { return r.kind == netRule && r.pattern == "*" }

func (r *ruling) network(effect event.Effect, command string) {
	if effect.Host == "" {
		r.wholeNetwork(command)
		return
	}
	target, err := parseHost(effect.Host)
	if err != nil || strings.Contains(target.host, "*") {
		r.findings = append(r.findings, finding{verdict: Deny, why: strconv.Quote(effect.Host) + " is not a host", stuck: true})
		return
	}
	covers := func(rule boundRule) bool { return rule.coversHost(target) }
	r.restrict(covers)
	c := concern{class: sensitive, why: "it contacts " + effect.Host, liftedBy: r.orTool(covers), grant: "net(" + target.host + ")"}
	if effect.Private {
		c.why += ", which is on this machine or a private network"
		c.liftedBy = func(rule boundRule) bool {
			own, _ := parseHost(rule.pattern)
			return covers(rule) && !strings.Contains(own.host, "*")
		}
		c.grant = "net(" + effect.Host + ")"
	}
	if effect.Mutates {
		c.class, c.why = guarded, c.why+", and may change something there"
	}
	c.always = c.grant
	r.raise(c)
}

// wholeNetwork judges a command that could reach any host.
func (r *ruling) wholeNetwork(command string) {
	r.restrict(func(rule boundRule) bool { return rule.coversEveryHost() })
	r.doubt("the command could reach any host", func(rule boundRule) bool { return rule.kind == netRule })
	r.privilege(networkedRule, "the command asks for the network", command, func(rule boundRule) bool { return rule.coversEveryHost() })
}

// HostPorts lists the ports of this machine that net(localhost:PORT) rules
// open to commands.
func (p *Policy) HostPorts() []int {
	var ports []int
	for _, rule := range p.rules {
		target, _ := parseHost(rule.pattern)
		if rule.kind != netRule || rule.List != allowList || target.host != localhost || target.port == 0 {
			continue
		}
		if !slices.ContainsFunc(p.rules, func(other Rule) bool { return other.List != allowList && other.coversHost(target) }) {
			ports = append(ports, target.port)
		}
	}
	slices.Sort(ports)
	return slices.Compact(ports)
}
