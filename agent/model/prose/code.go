package prose

// codeSpans follows Markdown a byte at a time, to tell what is code or a
// quotation. Markers there are only text.
type codeSpans struct {
	// run counts the backticks or tildes just read.
	run       int
	runByte   byte
	runBegins bool // it is the first thing on its line

	fence     int
	fenceByte byte
	span      int
	quoted    bool
	midLine   bool
}

func (c *codeSpans) inside() bool {
	c.endRun()
	return c.fence > 0 || c.span > 0 || c.quoted
}

func (c *codeSpans) add(b byte) {
	if b != c.runByte {
		c.endRun()
	}
	switch b {
	case '\n':
		c.span, c.quoted, c.midLine = 0, false, false
		return
	case ' ', '\t':
		return
	case '>':
		c.quoted = c.quoted || !c.midLine
	case '`', '~':
		if c.run == 0 {
			c.runByte, c.runBegins = b, !c.midLine
		}
		c.run++
	}
	c.midLine = true
}

func (c *codeSpans) endRun() {
	run := c.run
	c.run = 0
	switch {
	case run == 0:
	case c.fence > 0:
		if c.runBegins && c.runByte == c.fenceByte && run >= c.fence {
			c.fence = 0
		}
	case c.runBegins && run >= 3:
		c.fence, c.fenceByte = run, c.runByte
	case c.runByte == '`' && c.span == 0:
		c.span = run
	case c.runByte == '`' && c.span == run:
		c.span = 0
	}
}
