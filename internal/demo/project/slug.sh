#!/bin/sh
# Prints a title as the last part of a URL.

slugify() {
  printf '%s\n' "$1" |
    tr 'A-Z' 'a-z' |
    tr ' ' '-'
}

slugify "$1"
