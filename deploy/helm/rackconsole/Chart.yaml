apiVersion: v2
name: rackconsole
description: An operations console and scheduler that gets more usable GPUs out of NVL72 racks
type: application
version: 0.1.0
appVersion: 0.1.0
