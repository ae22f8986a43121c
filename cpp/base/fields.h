#pragma once

// For a struct's `for_each(visit)`, which lets the bindings fill it from Python by name.
#define BOSCAGE_FIELD(name) visit(#name, name)
