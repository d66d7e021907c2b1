#!/bin/bash
# Serves the digits model, and prints its answer for a blank picture.
#
#   serve.sh COMMAND MODEL
set -eu
exec 3< <(exec "$1" serve "$2" --http-port 0 --grpc-port 0)
trap "kill $!" EXIT
port=$(sed -n 's|.*http://.*:||p; /^ready$/q' <&3)

zeros=$(yes 0 | head -n 784 | paste -sd,)
body='{"inputs":[{"name":"image","datatype":"FP32","shape":[1,1,28,28],"data":['$zeros']}]}'
exec 4<> "/dev/tcp/127.0.0.1/$port"
printf '%s\r\n' "POST /v2/models/digits/infer HTTP/1.0" "Content-Length: ${#body}" "" >&4
printf %s "$body" >&4
cat <&4
