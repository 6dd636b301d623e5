package api

// CrewCommand is something that the person tells a crew, from the CLI or the console.
type CrewCommand struct {
	ID     string     `json:"id"` // a crew carries out each id once
	Action CrewAction `json:"action"`
	Target string     `json:"target,omitempty"`
	Text   string     `json:"text,omitempty"`
	By     string     `json:"by,omitempty"` // the person, or the name of their key
}

// CrewAction is what a CrewCommand does.
type CrewAction string

// The actions.
const (
	CrewAnswer CrewAction = "answer" // Target is a desk item, and Text the answer
	CrewTell   CrewAction = "tell"   // Target is a station or ticket, and Text the message
	CrewCancel CrewAction = "cancel" // Target is a ticket
	CrewRetry  CrewAction = "retry"  // Target is a ticket
	CrewHalt   CrewAction = "halt"
	CrewResume CrewAction = "resume"
)
