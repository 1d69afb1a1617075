package event

// EffectKind is a way in which a call touches the world.
type EffectKind string

// The kinds of effect.
const (
	Read    EffectKind = "read"
	Write   EffectKind = "write"
	Run     EffectKind = "run"
	Network EffectKind = "network"
	// Opaque is an effect that Pincer cannot see into, such as an MCP tool's.
	Opaque EffectKind = "opaque"
)

// Effect is one thing that a call would do. Policy judges a call by its
// effects; a call with none always runs.
type Effect struct {
	Kind EffectKind `json:"kind"`
	// Path is absolute, with links resolved. Named is the absolute path as the
	// call gave it, when a link makes the two differ.
	Path  string `json:"path,omitempty"`
	Named string `json:"named,omitempty"`
	// Command is a whole command line.
	Command string `json:"command,omitempty"`
	// Host is "host:port"; empty for a command that asks for the whole network.
	Host string `json:"host,omitempty"`
	// Private says that Host resolves to a loopback or private address.
	Private bool `json:"private,omitempty"`
	// Mutates marks a network or opaque effect that may change something.
	Mutates bool `json:"mutates,omitempty"`
	// Unsandboxed marks a command that asks to leave the sandbox.
	Unsandboxed bool `json:"unsandboxed,omitempty"`
	// Irreversible marks a write or command that has no checkpoint.
	Irreversible bool `json:"irreversible,omitempty"`
}
