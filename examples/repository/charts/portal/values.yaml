host: portal.example
logLevel: debug
