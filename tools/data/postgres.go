package data

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"pincer/agent/event"
	"pincer/tools"
)

const (
	connectTime = 10 * time.Second
	// leaveTime bounds telling the server to stop, and saying goodbye.
	leaveTime  = 2 * time.Second
	maxMessage = 256 << 20
	// readOnlyViolation is the SQLSTATE of a write in a read-only transaction.
	readOnlyViolation = "25006"
)

// postgres is a script bound for a connection named in the settings.
type postgres struct {
	name, address string
	script
}

func (p postgres) call() (tools.Call, error) {
	if p.any(func(s statement) bool { return s.is("copy") && s.has("stdin", "stdout") }) {
		return tools.Call{}, errors.New("COPY has no STDIN or STDOUT here; use SELECT or INSERT")
	}
	call := p.describe(p.name)
	mutation := event.Effect{Kind: event.Opaque, Mutates: true}
	if p.any(statement.writes) || p.any(statement.reachesOut) {
		call.Effects, call.Run = []event.Effect{mutation}, p.change
		return call, nil
	}
	call.Run = func(ctx context.Context, grant tools.Grant) (tools.Result, error) {
		result, err := read(ctx, grant, p.query)
		if refusal, ok := errors.AsType[*pgconn.PgError](err); !ok || refusal.Code != readOnlyViolation {
			return result, err
		}
		// A SELECT can call a function that writes, which only the server knows.
		if err := grant.Permit(ctx, mutation); err != nil {
			return tools.Result{}, err
		}
		return p.change(ctx, grant)
	}
	return call, nil
}

// query runs each statement in a read-only transaction that is never committed.
// The extended protocol takes one statement at a time, so none can hide a COMMIT.
func (p postgres) query(ctx context.Context, out *results) error {
	conn, err := p.connect(ctx)
	if err != nil {
		return err
	}
	defer leave(conn)
	// After its first query, a transaction can no longer be made writable.
	if err := conn.Exec(ctx, "BEGIN READ ONLY; SET LOCAL standard_conforming_strings = on; SELECT").Close(); err != nil {
		return err
	}
	for _, s := range p.statements {
		if err := collect(conn.ExecParams(ctx, s.text, nil, nil, nil, nil), out, false); err != nil {
			return explain(err)
		}
	}
	return nil
}

// change sends the script whole, which the server runs as one transaction
// unless the script manages its own.
func (p postgres) change(ctx context.Context, grant tools.Grant) (tools.Result, error) {
	conn, err := p.connect(ctx)
	if err != nil {
		return tools.Result{}, err
	}
	defer leave(conn)
	out := &results{room: grant.Limit}
	replies := conn.Exec(ctx, p.text)
	for err == nil && replies.NextResult() {
		err = collect(replies.ResultReader(), out, true)
	}
	if err = cmp.Or(replies.Close(), err); err == nil && conn.TxStatus() != 'I' {
		err = errUncommitted
	}
	return out.finish(explain(err))
}

func collect(reply *pgconn.ResultReader, out *results, tagged bool) error {
	var columns []string
	for _, field := range reply.FieldDescriptions() {
		columns = append(columns, field.Name)
	}
	out.Start(columns)
	for reply.NextRow() {
		if err := out.Row(reply.Values()); err != nil {
			return err
		}
	}
	tag, err := reply.Close()
	if !tagged {
		tag = pgconn.CommandTag{}
	}
	out.End(tag.String())
	return err
}

func (p postgres) connect(ctx context.Context) (*pgconn.PgConn, error) {
	config, err := pgconn.ParseConfig(p.address)
	if err != nil { // its text quotes the address, where a password may not be recognisable
		return nil, fmt.Errorf("the settings of database %s are not a usable PostgreSQL connection string; the user should check its form (postgres://USER:PASSWORD@HOST/NAME, with special characters percent-encoded) and any files that it names", p.name)
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, connectTime)
	config.MaxProtocolMessageBodyLen = maxMessage
	config.RuntimeParams["client_encoding"] = "UTF8"
	conn, err := pgconn.ConnectConfig(ctx, config)
	if err == nil || ctx.Err() != nil {
		return conn, err
	}
	return nil, fmt.Errorf("cannot connect to database %s: %s", p.name, connectFailure(err))
}

// connectFailure names a cause without quoting any part of the address: half
// of a badly quoted password can end up as the host, the user or the database.
func connectFailure(err error) string {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		parts := strings.Split(refusal.Message, `"`)
		for i := 1; i < len(parts); i += 2 {
			parts[i] = "…"
		}
		return strings.Join(parts, `"`)
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno.Error()
	}
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return "its host name does not resolve"
	}
	if errors.Is(err, context.DeadlineExceeded) || pgconn.Timeout(err) {
		return "no answer in time"
	}
	return "the TLS or sign-in exchange failed; the user should check sslmode and the certificates"
}

// leave ends a connection, and any statement that it still runs on the server.
func leave(conn *pgconn.PgConn) {
	ctx, cancel := context.WithTimeout(context.Background(), leaveTime)
	defer cancel()
	if conn.IsBusy() {
		_ = conn.CancelRequest(ctx) // closing follows either way
	}
	_ = conn.Close(ctx)
	select {
	case <-conn.CleanupDone():
	case <-ctx.Done():
	}
}

// explain adds the server's detail and hint to its error.
func explain(err error) error {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && refusal.Detail+refusal.Hint != "" {
		return fmt.Errorf("%w. %s", err, strings.TrimSpace(refusal.Detail+" "+refusal.Hint))
	}
	return err
}
