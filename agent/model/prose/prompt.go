package prose

import (
	"fmt"
	"strings"

	"pincer/agent/event"
)

// Describe tells a model whose server has no tool support how to call tools.
func Describe(tools []event.ToolSpec) string {
	var out strings.Builder
	out.WriteString("You can call these tools:\n<tools>\n")
	for _, tool := range tools {
		fmt.Fprintf(&out, "{\"name\": %s, \"description\": %s, \"parameters\": %s}\n",
			encode(tool.Name), encode(tool.Description), encode(tool.Schema))
	}
	out.WriteString("</tools>\nTo call one, end your reply with this, and wait for the result:\n")
	out.WriteString(Call("TOOL_NAME", []byte(`{"ARGUMENT": "VALUE"}`)))
	out.WriteString("\nWhen you need no tool, answer in plain text.")
	return out.String()
}

// Call writes a call as Describe asks for it.
func Call(name string, args []byte) string {
	return fmt.Sprintf("%s\n{\"name\": %s, \"arguments\": %s}\n%s", callOpen, encode(name), args, callClose)
}

// Response writes the result of such a call.
func Response(text string) string {
	return "<tool_response>\n" + text + "\n</tool_response>"
}
