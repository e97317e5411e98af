// Package agents runs real agents from npm through Retake, against a scripted
// model. Its tests need the build tag "agents": see "make test-agents".
package agents
