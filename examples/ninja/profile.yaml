---
HeapProfileRecords:
  - GUID: _Z6bufferm
    AllocSites:
      - Callstack:
          - { Function: _Z6bufferm, LineOffset: 1, Column: 17, IsInlineFrame: false }
          - { Function: main, LineOffset: 2, Column: 21, IsInlineFrame: false }
        MemInfoBlock: { AllocCount: 1, TotalSize: 4096, TotalLifetime: 300000, TotalLifetimeAccessDensity: 0 }
      - Callstack:
          - { Function: _Z6bufferm, LineOffset: 1, Column: 17, IsInlineFrame: false }
          - { Function: _Z5servei, LineOffset: 2, Column: 25, IsInlineFrame: false }
          - { Function: main, LineOffset: 3, Column: 3, IsInlineFrame: false }
        MemInfoBlock: { AllocCount: 100, TotalSize: 6400, TotalLifetime: 100, TotalLifetimeAccessDensity: 90000 }
...
