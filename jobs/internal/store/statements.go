package store

import (
	"context"
	"database/sql/driver"
	"errors"

	"modernc.org/sqlite"
)

// keptStatements is several times as many as a server uses over and over.
const keptStatements = 400

// sqliteConnector gives connections that keep their prepared statements. SQLite takes longer to compile most of ours,
// and River's, than to run them, and has one connection on which to do both.
type sqliteConnector struct{ dsn string }

func (sqliteConnector) Driver() driver.Driver { return &sqlite.Driver{} }

func (c sqliteConnector) Connect(context.Context) (driver.Conn, error) {
	conn, err := c.Driver().Open(c.dsn)
	if err != nil {
		return nil, err
	}
	return &keepingConn{conn.(preparer), map[string]statement{}}, nil
}

// preparer leaves out the methods that run a query directly, so that package sql prepares each.
type preparer interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ConnPrepareContext
	driver.Pinger
	driver.SessionResetter
	driver.Validator
}

type statement interface {
	driver.Stmt
	driver.StmtExecContext
	driver.StmtQueryContext
}

// keepingConn needs no lock, since package sql makes one call at a time on a connection and its statements.
type keepingConn struct {
	preparer
	// idle has the statements that are not in use, by their text.
	idle map[string]statement
}

func (c *keepingConn) PrepareContext(ctx context.Context, text string) (driver.Stmt, error) {
	if kept, ok := c.idle[text]; ok {
		delete(c.idle, text)
		return lentStatement{kept, c, text}, nil
	}
	prepared, err := c.preparer.PrepareContext(ctx, text)
	if err != nil {
		return nil, err
	}
	return lentStatement{prepared.(statement), c, text}, nil
}

func (c *keepingConn) Close() error { return errors.Join(c.closeIdle(), c.preparer.Close()) }

func (c *keepingConn) closeIdle() (err error) {
	for _, kept := range c.idle {
		err = errors.Join(err, kept.Close())
	}
	clear(c.idle)
	return err
}

type lentStatement struct {
	statement
	conn *keepingConn
	text string
}

// Close gives the statement back.
func (s lentStatement) Close() (err error) {
	if _, twice := s.conn.idle[s.text]; twice {
		return s.statement.Close()
	}
	if len(s.conn.idle) >= keptStatements {
		err = s.conn.closeIdle()
	}
	s.conn.idle[s.text] = s.statement
	return err
}
