select wasmill.enqueue_many('thumbnail', array[
    '{"source": "photo.jpg", "destination": "large/photo.png", "width": 400}',
    '{"source": "photo.jpg", "destination": "small/photo.webp", "width": 64}'
]::jsonb[]);
