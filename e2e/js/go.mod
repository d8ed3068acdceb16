// This file keeps Go files under node_modules out of the project's ./...
module github.com/sandlot/sandlot/e2e/js

go 1.26
