package acp

import (
	"encoding/base64"
	"fmt"
	"net/url"
	"strings"
	"unicode"

	sdk "github.com/coder/acp-go-sdk"

	"pincer/agent/event"
)

// promptCommand turns an editor's prompt into a command. What the editor
// embeds is attached as it is; a linked file becomes a mention, so that the
// agent reads it under its own rules.
func promptCommand(blocks []sdk.ContentBlock) (event.Command, error) {
	command := event.Command{Type: event.Prompt}
	var text strings.Builder
	for _, block := range blocks {
		var err error
		var attachment event.Attachment
		switch {
		case block.Text != nil:
			appendWords(&text, block.Text.Text)
			continue
		case block.ResourceLink != nil:
			appendWords(&text, mention(block.ResourceLink.Uri))
			continue
		case block.Image != nil:
			attachment, err = image("image", block.Image.MimeType, block.Image.Data)
		case block.Resource != nil:
			attachment, err = embedded(block.Resource.Resource)
			appendWords(&text, attachment.Name)
		default:
			err = invalid("a prompt may hold text, images and files, but not audio")
		}
		if err != nil {
			return command, err
		}
		command.Attachments = append(command.Attachments, attachment)
	}
	command.Text = text.String()
	return command, nil
}

// appendWords keeps one block's words apart from the last one's.
func appendWords(text *strings.Builder, words string) {
	before := text.String()
	if before != "" && strings.TrimRightFunc(before, unicode.IsSpace) == before && strings.TrimLeftFunc(words, unicode.IsSpace) == words {
		text.WriteByte(' ')
	}
	text.WriteString(words)
}

func mention(uri string) string {
	link, err := url.Parse(uri)
	switch {
	case err != nil || link.Scheme != "file":
		return uri
	case strings.ContainsFunc(link.Path, unicode.IsSpace):
		return `@"` + link.Path + `"`
	}
	return "@" + link.Path
}

// resourceName is a file's path, with any line range that the editor gave.
func resourceName(uri string) string {
	link, err := url.Parse(uri)
	if err != nil || link.Scheme != "file" {
		return uri
	}
	return strings.TrimSuffix(link.Path+"#"+link.Fragment, "#")
}

func embedded(resource sdk.EmbeddedResourceResource) (event.Attachment, error) {
	if text := resource.TextResourceContents; text != nil {
		return event.Attachment{Name: resourceName(text.Uri), Text: text.Text}, nil
	}
	blob := resource.BlobResourceContents
	if blob == nil || blob.MimeType == nil || !strings.HasPrefix(*blob.MimeType, "image/") {
		return event.Attachment{}, invalid("an embedded file must be text or an image")
	}
	return image(resourceName(blob.Uri), *blob.MimeType, blob.Blob)
}

func image(name, mediaType, encoded string) (event.Attachment, error) {
	data, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return event.Attachment{}, invalid(fmt.Sprintf("the data of %s is not base64: %v", name, err))
	}
	return event.Attachment{Name: name, Image: &event.Image{Type: mediaType, Data: data}}, nil
}

func mcpServers(given []sdk.McpServer) ([]event.MCPServer, error) {
	var servers []event.MCPServer
	for _, server := range given {
		pairs := map[string]string{}
		switch {
		case server.Stdio != nil:
			for _, variable := range server.Stdio.Env {
				pairs[variable.Name] = variable.Value
			}
			servers = append(servers, event.MCPServer{Name: server.Stdio.Name, Command: server.Stdio.Command, Args: server.Stdio.Args, Env: pairs})
		case server.Http != nil:
			for _, header := range server.Http.Headers {
				pairs[header.Name] = header.Value
			}
			servers = append(servers, event.MCPServer{Name: server.Http.Name, URL: server.Http.Url, Headers: pairs})
		default:
			return nil, invalid("an MCP server must use stdio or HTTP")
		}
	}
	return servers, nil
}
