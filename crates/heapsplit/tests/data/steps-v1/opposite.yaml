---
HeapProfileRecords:
  - GUID: grow
    AllocSites:
      - Callstack:
          - { Function: grow, LineOffset: 1, Column: 3, IsInlineFrame: false }
          - { Function: make, LineOffset: 1, Column: 3, IsInlineFrame: false }
          - { Function: main, LineOffset: 1, Column: 3, IsInlineFrame: false }
        MemInfoBlock: { AllocCount: 1, TotalSize: 8, TotalLifetime: 10, TotalLifetimeAccessDensity: 900 }
      - Callstack:
          - { Function: grow, LineOffset: 1, Column: 3, IsInlineFrame: false }
          - { Function: make, LineOffset: 1, Column: 3, IsInlineFrame: false }
          - { Function: main, LineOffset: 2, Column: 3, IsInlineFrame: false }
        MemInfoBlock: { AllocCount: 1, TotalSize: 8, TotalLifetime: 400000, TotalLifetimeAccessDensity: 1 }
      - Callstack:
          - { Function: grow, LineOffset: 1, Column: 3, IsInlineFrame: false }
          - { Function: main, LineOffset: 3, Column: 3, IsInlineFrame: false }
        MemInfoBlock: { AllocCount: 1, TotalSize: 8, TotalLifetime: 10, TotalLifetimeAccessDensity: 900 }
      - Callstack:
          - { Function: grow, LineOffset: 1, Column: 3, IsInlineFrame: false }
          - { Function: main, LineOffset: 4, Column: 3, IsInlineFrame: false }
        MemInfoBlock: { AllocCount: 1, TotalSize: 8, TotalLifetime: 400000, TotalLifetimeAccessDensity: 1 }
...
