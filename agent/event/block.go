package event

// BlockKind says how to draw a Block.
type BlockKind string

// The kinds of block.
const (
	// TextBlock is plain Text, in Language if that is set.
	TextBlock BlockKind = "text"
	// MarkdownBlock is Text in Markdown.
	MarkdownBlock BlockKind = "markdown"
	// DiffBlock changes the file named Title by Hunks. Text is a remark, such
	// as "new file" or "binary".
	DiffBlock BlockKind = "diff"
	// TerminalBlock is the command in Title and its output in Text.
	TerminalBlock BlockKind = "terminal"
	// TableBlock is Rows, the first being the header.
	TableBlock BlockKind = "table"
	// ChartBlock is Bars. Total, if set, is the whole that they are parts of.
	ChartBlock BlockKind = "chart"
	// PlanBlock is Tasks.
	PlanBlock BlockKind = "plan"
	// ImageBlock is Image.
	ImageBlock BlockKind = "image"
)

// Block is something for people to look at. All its text is untrusted: a
// front end makes control characters visible before drawing it.
type Block struct {
	Kind     BlockKind  `json:"kind"`
	Title    string     `json:"title,omitempty"`
	Text     string     `json:"text,omitempty"`
	Language string     `json:"language,omitempty"`
	Hunks    []Hunk     `json:"hunks,omitempty"`
	Rows     [][]string `json:"rows,omitempty"`
	Bars     []Bar      `json:"bars,omitempty"`
	Total    float64    `json:"total,omitempty"`
	Tasks    []Task     `json:"tasks,omitempty"`
	Image    *Image     `json:"image,omitempty"`
}

// Hunk is one run of changes. Lines count from 1.
type Hunk struct {
	OldLine int `json:"old_line"`
	NewLine int `json:"new_line"`
	// Lines each start with ' ', '-' or '+' and have no line end.
	Lines []string `json:"lines"`
}

// Bar is one value in a chart.
type Bar struct {
	Label string  `json:"label"`
	Value float64 `json:"value"`
}

// Task is one line of a plan. Status is "pending", "in_progress" or "completed".
type Task struct {
	Text   string `json:"text"`
	Status string `json:"status"`
}

// Image is a picture with its media type, such as "image/png".
type Image struct {
	Type string `json:"type"`
	Data []byte `json:"data"`
}
