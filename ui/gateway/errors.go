package gateway

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"

	"pincer/agent/event"
)

// Errors that a client may want to explain.
var (
	ErrUnreachable = errors.New("no gateway answers")
	ErrToken       = errors.New("the gateway's token is missing or wrong")
)

var (
	errOrigin   = errors.New("the gateway takes no requests from web pages")
	errTooLarge = errors.New("the request is above the gateway's limit of 32 MiB")
	errKeyUsed  = errors.New("that idempotency key was used for a different request")
	errFull     = errors.New("the gateway is full")
	errStopping = errors.New("the gateway is stopping")
)

// kind is a failure that keeps its identity across the wire.
type kind struct {
	err    error
	code   string
	status int
}

func kinds() []kind {
	return []kind{
		{event.ErrBusy, "busy", http.StatusConflict},
		{event.ErrNoApproval, "no_approval", http.StatusConflict},
		{event.ErrInUse, "in_use", http.StatusConflict},
		{event.ErrNoSession, "no_session", http.StatusNotFound},
		{ErrToken, "token", http.StatusUnauthorized},
		{errOrigin, "origin", http.StatusForbidden},
		{errTooLarge, "too_large", http.StatusRequestEntityTooLarge},
		{errKeyUsed, "key_used", http.StatusUnprocessableEntity},
		{errFull, "full", http.StatusTooManyRequests},
		{errStopping, "stopping", http.StatusServiceUnavailable},
	}
}

// refusal is the body of every failed request, and the client's error for it.
type refusal struct {
	Code    string `json:"code"`
	Message string `json:"error"`
}

func (r *refusal) Error() string { return r.Message }

func (r *refusal) Unwrap() error {
	for _, k := range kinds() {
		if k.code == r.Code {
			return k.err
		}
	}
	return nil
}

func refuse(w http.ResponseWriter, err error) {
	found := kind{code: "refused", status: http.StatusBadRequest}
	for _, k := range kinds() {
		if errors.Is(err, k.err) {
			found = k
		}
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(found.status)
	_ = json.NewEncoder(w).Encode(refusal{Code: found.code, Message: err.Error()})
}

func refusalOf(response *http.Response) error {
	var r refusal
	if json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(&r) != nil || r.Message == "" {
		r.Message = fmt.Sprintf("the address answered %q, which is not how this version's gateway answers", response.Status)
	}
	return &r
}
