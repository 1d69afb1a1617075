// Pincer is a full-screen terminal coding assistant.
package main

import (
	"os"

	"pincer/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
