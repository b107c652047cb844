// Package committer makes finished work durable: it writes a batch's effects and
// then its positions, either one after the other or in one transaction.
//
// It may import client, changelog and record.
package committer
