// Package live holds the check against a real model. It is built only with the
// tag "live"; docs/providers.md says how to run it.
package live
