package setup

import (
	"context"
	"slices"
	"sync"
	"time"

	"pincer/agent/model"
)

// UsualPatience bounds the wait for a program that holds a usual port and is
// not a model server.
const UsualPatience = 1500 * time.Millisecond

// Server is a place where a local model server may be listening.
type Server struct{ Name, BaseURL string }

// UsualServers returns the default addresses of the common local servers.
func UsualServers() []Server {
	return []Server{
		{"Ollama", "http://127.0.0.1:11434/v1"},
		{"llama.cpp", "http://127.0.0.1:8080/v1"},
		{"LM Studio", "http://127.0.0.1:1234/v1"},
		{"vLLM", "http://127.0.0.1:8000/v1"},
	}
}

// running is a server that has models.
type running struct {
	Server
	models []string
}

// discover asks every server at once, and sends none of them a key.
func discover(ctx context.Context, servers []Server, patience time.Duration) []running {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	found := make([]running, len(servers))
	var probes sync.WaitGroup
	for i, server := range servers {
		probes.Go(func() {
			names, _ := model.New(model.Endpoint{BaseURL: server.BaseURL}).Models(ctx) // most are not there
			found[i] = running{server, names}
		})
	}
	probes.Wait()
	return slices.DeleteFunc(found, func(r running) bool { return len(r.models) == 0 })
}
