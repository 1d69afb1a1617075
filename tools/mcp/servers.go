// Package mcp offers the tools, resources and prompts of Model Context
// Protocol servers. A server starts when it is first needed.
package mcp

import (
	"context"
	"strconv"
	"sync"
	"time"

	"pincer/agent/event"
	"pincer/tools"
)

// statusWait is how long Status waits for servers that are starting.
const statusWait = time.Second

// Servers are the MCP servers of one session.
type Servers struct {
	all  []*server
	stop context.CancelFunc
}

// New describes servers and starts none. Programs run in dir, with env and
// their own variables. Of two with one name, the later is used.
func New(configs []event.MCPServer, dir string, env []string) *Servers {
	life, stop := context.WithCancel(context.Background())
	s := &Servers{stop: stop}
	var names []string
	byName := map[string]event.MCPServer{}
	for _, config := range configs {
		if _, taken := byName[config.Name]; !taken {
			names = append(names, config.Name)
		}
		byName[config.Name] = config
	}
	for i, family := range families(names) {
		s.all = append(s.all, &server{config: byName[names[i]], family: family, dir: dir, env: env, life: life})
	}
	return s
}

// Sources returns one family of tools for each server.
func (s *Servers) Sources() []tools.Source {
	sources := make([]tools.Source, len(s.all))
	for i, server := range s.all {
		sources[i] = tools.Source{Name: server.family, Summary: "An MCP server's tools.", Tools: server.tools}
	}
	return sources
}

// Status describes each server, starting those that have never run.
func (s *Servers) Status() []event.Block {
	if len(s.all) == 0 {
		return []event.Block{{Kind: event.TextBlock, Text: "No MCP servers are in use. List them in .mcp.json and trust the project."}}
	}
	ctx, cancel := context.WithTimeout(context.Background(), statusWait)
	defer cancel()
	links := s.links()
	blocks := []event.Block{{Kind: event.TableBlock, Rows: [][]string{{"Server", "State", "Tools", "Prompts", "Resources"}}}}
	for _, l := range links {
		row := []string{l.server.config.Name, "starting", "", "", ""}
		select {
		case <-l.ready:
		case <-ctx.Done():
		}
		if err := l.failure(); err != nil {
			row[1] = "failed"
			blocks = append(blocks, event.Block{Kind: event.TextBlock, Title: row[0], Text: err.Error()})
		} else if offer := l.offer.Load(); offer != nil {
			row = []string{row[0], "ready", strconv.Itoa(len(offer.tools)), strconv.Itoa(len(offer.prompts)), "no"}
			if offer.resources {
				row[4] = "yes"
			}
		}
		blocks[0].Rows = append(blocks[0].Rows, row)
	}
	return blocks
}

// links returns the newest run of each server, without restarting a failed one.
func (s *Servers) links() []*link {
	links := make([]*link, len(s.all))
	for i, server := range s.all {
		links[i] = server.current(false)
	}
	return links
}

// Close ends every server and waits for its processes.
func (s *Servers) Close() {
	s.stop()
	var group sync.WaitGroup
	for _, server := range s.all {
		group.Go(server.wait)
	}
	group.Wait()
}
